"""Starting points for common kinds of room."""

from typing import Literal, NamedTuple

TemplateName = Literal["brainstorm", "bug", "decision-log", "review", "sprint"]


class Template(NamedTuple):
    tags: list[str]
    system_prompt: str
    opening: str


TEMPLATES: dict[TemplateName, Template] = {
    "brainstorm": Template(
        ["brainstorm", "exploration"],
        "Gather ideas before judging them. Post each as a thought, build on others', and end with a synthesis.",
        "What could we do? One idea to a message; the odd ones are welcome.",
    ),
    "bug": Template(
        ["bug", "investigation"],
        "This room follows one defect. Post evidence and guesses as thoughts, the cause as a decision "
        "and the fix as an action.",
        "Start with what happens, what should happen, and how to reproduce it.",
    ),
    "decision-log": Template(
        ["decision", "architecture"],
        "Record each design choice as a decision, with the options that lost and why. "
        "When one changes, supersede it.",
        "Which choice is open, and what constrains it?",
    ),
    "review": Template(
        ["review"],
        "Assess the work that is named here. Post findings as reviews, most serious first, "
        "and the verdict as a decision.",
        "Say what is to be reviewed, and what matters most about it.",
    ),
    "sprint": Template(
        ["sprint", "planning"],
        "This room covers one iteration. Post goals as a plan, finished work as actions "
        "and the outcome as a synthesis.",
        "What must be true when this iteration ends, and who takes what?",
    ),
}
