"""What agents and people see the parts of a briefing called."""

HEADINGS = {
    "decisions": "Decisions that stand",
    "mine": "Your tasks and claims",
    "ready": "Ready to take",
    "questions": "Open questions",
    "mail": "Your mail",
    "changes": "What changed",
}
