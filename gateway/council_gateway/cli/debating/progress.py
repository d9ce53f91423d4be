"""A debate's course, told on stderr."""

from datetime import datetime

from council_gateway.cli.debating.retrying import RetryingClient
from council_gateway.cli.debating.seat import Reply
from council_gateway.cli.terminal import Styled, note
from council_gateway.cli.views import INDENT
from council_gateway.client.models import DebateStatus, Round, Statement, Turn


class Progress:
    """Says each thing once, however many statuses repeat it."""

    def __init__(self, node: RetryingClient, verbose: bool) -> None:
        self._node, self._verbose = node, verbose
        self._told: set[tuple[object, ...]] = set()
        self._stage: tuple[int, str] | None = None

    async def show(self, status: DebateStatus) -> None:
        first = max((it.number for it in status.rounds if it.follow_up), default=1)
        for round_ in status.rounds[first - 1 :]:
            if self._is_news("round", round_.number):
                note(Styled(f"Round {round_.number} of at most {status.max_rounds}", "bold"))
            await self._show_round(round_, status.final)
        if status.ranking and self._is_news("ranking"):
            places = (f"{standing.name} ({standing.mean_place:.1f})" for standing in status.ranking)
            note(f"  Ranked by mean place: {', '.join(places)}")
        if self._stage != (status.round, status.state):
            self._stage = (status.round, status.state)
            _show_stage(status)

    def show_own(self, seat: str, turn: Turn, reply: Reply) -> None:
        """This machine's answers need not wait to be unsealed, and it knows more of its failures."""
        if reply.failed:
            self._show_failure(turn.round, seat, turn.role, reply.text)
        elif self._verbose and turn.role == "participant" and self._is_news("text", turn.round, seat):
            quote(f"{seat}, round {turn.round}", reply.text)

    def _show_failure(self, number: int | None, seat: str, role: str | None, reason: str) -> None:
        if self._is_news("failed", number, seat, role):
            cause = " ".join(reason.removeprefix(f"{seat} failed: ").split())
            note("  ", Styled(seat, "cyan"), Styled(" failed: ", "red"), cause)

    async def _show_round(self, round_: Round, final: Statement | None) -> None:
        number = round_.number
        for name in round_.answered:
            if self._is_news("answered", number, name):
                note("  ", Styled(name, "cyan"), " answered")
        for seat in round_.failed:
            self._show_failure(number, seat.name, seat.role, seat.reason)
        for name in round_.absent:
            if self._is_news("absent", number, name):
                note("  ", Styled(name, "cyan"), Styled(" was absent", "yellow"))
        for answer in round_.answers if self._verbose else ():
            if self._is_news("text", number, answer.author):
                quote(f"{answer.author}, round {number}", await self._node.whole(answer))
        if (synthesis := round_.synthesis) and self._is_news("synthesis", number):
            note("  ", Styled(synthesis.author, "cyan"), f" summed up: {synthesis.verdict}")
            if self._verbose and not (final and final.message_id == synthesis.message_id):
                quote(f"Synthesis of round {number}", await self._node.whole(synthesis))

    def _is_news(self, *fact: object) -> bool:
        is_news = fact not in self._told
        self._told.add(fact)
        return is_news


def quote(heading: str, text: str) -> None:
    """Indented, so that no line of it can pass for progress."""
    note("  ", Styled(f"{heading}:", "bold"))
    for line in text.replace("\r\n", "\n").strip("\n").split("\n"):
        note(INDENT + line if line else "")


def until(deadline: datetime | None) -> str:
    if deadline is None:
        return ""
    local = deadline.astimezone()
    is_today = local.date() == datetime.now().astimezone().date()
    return f" until {local:%H:%M:%S}" if is_today else f" until {local:%Y-%m-%d %H:%M}"


def _show_stage(status: DebateStatus) -> None:
    wanted = {"answering": "answers", "ranking": "rankings", "synthesising": "the synthesis"}
    if status.state == "paused":
        note(Styled("  Paused by the operator", "yellow"))
    elif what := wanted.get(status.state):
        note(Styled(f"  Waiting for {what}{until(status.deadline)}: {', '.join(status.awaited)}", "dim"))
