"""What the hub says in a debate's room, so that the thread alone tells the whole story."""

from collections.abc import Sequence

from council_node.base import clock
from council_node.features.debates.model import OUTCOME_TEXTS, Standing
from council_node.features.debates.ranking import in_words
from council_node.features.debates.table import Debate, TurnRow


def opening(debate: Debate) -> str:
    terms = debate.terms
    seats = ", ".join(f"{it.name} ({it.stance})" if it.stance else it.name for it in terms.participants)
    sealing = "sealed until the round closes" if terms.style == "rounds" else "shown as soon as it is given"
    lines = [
        f"- Participants: {seats}. Chair: {terms.chair}.",
        f"- Rounds: at most {terms.max_rounds}. Each participant gives one answer in each, {sealing}.",
        "- After each round the chair writes a synthesis, and decides whether to go on.",
        *(["- The answers are ranked anonymously before the last synthesis."] if terms.ranking else []),
        "- Anyone else may comment here, and the next round sees it.",
    ]
    rules = f"**Rules**\n\n{debate.rules}" if debate.rules else "**Rules**"
    return "\n\n".join([f"**Question**\n\n{debate.question}", rules, "\n".join(lines)])


def call(debate: Debate) -> str:
    progress = debate.progress
    task = {
        "answering": f"Round {progress.round} of at most {debate.terms.max_rounds} is open",
        "ranking": f"The answers of round {progress.round} can be ranked",
        "synthesising": f"The chair can write the synthesis of round {progress.round}",
    }[progress.phase]
    return f"{task} until {_deadline(debate)}. Take your turn with next_turn: {', '.join(progress.awaited)}."


def closed(turns: Sequence[TurnRow]) -> str:
    """Ends a round's answers. It omits why a seat failed, since that is the seat's text and not the hub's."""
    parts = [f"Round {turns[0].round} is closed."]
    for status, label in (("taken", "Answered"), ("absent", "Absent"), ("failed", "Failed")):
        if seats := [turn.seat for turn in turns if turn.status == status]:
            parts.append(f"{label}: {', '.join(seats)}.")
    return " ".join(parts)


def ranked(ranking: Sequence[Standing]) -> str:
    return f"Ranking by mean place, best first: {in_words(ranking)}." if ranking else "Nobody gave a ranking."


def paused_or_resumed(debate: Debate) -> str:
    if debate.progress.state == "paused":
        return "The debate is paused, and its clock stands still."
    return f"The debate goes on. The deadline is now {_deadline(debate)}."


def ended(debate: Debate) -> str:
    assert debate.progress.outcome is not None
    return f"The debate has ended. {OUTCOME_TEXTS[debate.progress.outcome]}"


def _deadline(debate: Debate) -> str:
    return f"{clock.to_datetime(debate.progress.deadline):%Y-%m-%d %H:%M:%S} UTC"
