from typing import Literal, NamedTuple

Level = Literal["ok", "skipped", "warning", "failure"]


class Finding(NamedTuple):
    check: str
    level: Level
    what: str
    # Empty when all is well.
    fix: str = ""


def refusal(check: str, message: str) -> Finding:
    """From an error that would stop a node from starting: its first sentence is the cause."""
    cause, _, advice = message.partition(". ")
    return Finding(check, "failure", cause.removesuffix("."), advice or "Correct that, then start the node.")
