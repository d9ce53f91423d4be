from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, ClassVar

from council_node.base import clock
from council_node.core.arguments import After, Arguments, Name, Paged, Project, Speaker, Survey
from council_node.core.batches import bad_page
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.status import HealthReport
from council_node.core.transaction import Reading
from council_node.features.digests.activity import describe, past_marks, summarise, survey
from council_node.features.digests.model import DEFAULT_AGENT, Digest, DigestSummary, RoomActivity
from council_node.features.digests.operations.cursor import queued_marks
from council_node.rooms.pending import RECEIPTS_FORMAT

RECENT = clock.DAY
UNREAD_LOOKS_BACK = 30 * clock.DAY
# A page fits one reply, so each continuation names a room, and marking rooms read meanwhile skips none.
PAGE_BYTES = 18_000


class GetDigest(Survey, Paged):
    project: Project | None = None
    since: After | None = None
    """Default: 24 hours ago."""
    unread_only: bool = False
    """Since your mark_read, on every node."""
    agent: Annotated[Name, Speaker] = DEFAULT_AGENT
    exclude_stale: bool = False

    @property
    def reaches_other_nodes(self) -> bool:
        return self.cluster_wide or self.unread_only


class SurveyRooms(Arguments):
    dispensable: ClassVar[Mapping[str, int]] = {"queued_marks": RECEIPTS_FORMAT}

    since: int
    project: str | None = None
    unread_by: str | None = None
    exclude_stale: bool = False
    # Only rooms whose place is below this one.
    below: tuple[int, str] | None = None
    # By room uid, the id of the message that `unread_by` has marked as read while the owner is away.
    queued_marks: dict[str, str] = {}


@step(
    from_copy=True,
    per_session=lambda args, digest: bool(args.unread_by and digest.rooms),
    project_field="project",
)
def digest_node(tx: Reading, args: SurveyRooms) -> Digest:
    rooms = list(past_marks(tx, survey(tx, args.since, args.project, args.unread_by), args.queued_marks))
    shown = [room for room in rooms if not (args.exclude_stale and room.idle_and_stale)]
    rest = (room for room in shown if args.below is None or room.place < args.below)
    page, more = _fill(describe(tx, rest, args.since))
    return Digest(
        summary=summarise(rooms, hidden=len(rooms) - len(shown)),
        rooms=page,
        next_page=_page_after(page[-1]) if more else None,
    )


@tool(
    Access.READ,
    "daily",
    "core",
    "hub",
    examples=[
        {"project": "shop", "since": "2026-03-01", "cluster_wide": True},
        {"project": "shop", "unread_only": True, "agent": "claude"},
    ],
)
async def get_digest(ctx: Context, args: GetDigest, health: HealthReport) -> Digest:
    """See which rooms have new messages or need attention, as JSON."""
    everywhere = args.reaches_other_nodes
    wanted = _survey_for(args)
    if args.unread_only and health.latest.outbox_depth:
        marks = await ctx.read(lambda tx: queued_marks(tx, args.agent))
        wanted = wanted.model_copy(update={"queued_marks": marks})
    parts = await ctx.gather(digest_node, wanted, everywhere=everywhere)
    digest = parts[0] if len(parts) == 1 else _merged(parts)
    if args.project and not (digest.summary.total or ctx.warnings):
        return digest.model_copy(update={"hint": _hint(args.project, everywhere)})
    return digest


def _merged(parts: list[Digest]) -> Digest:
    # Below the end of a page that one node cut short, its rooms would be missing from the merge.
    floor = max((part.rooms[-1].place for part in parts if part.next_page), default=None)
    rooms = [room for part in parts for room in part.rooms if floor is None or room.place >= floor]
    page, more = _fill(sorted(rooms, key=lambda room: room.place, reverse=True))
    totals = sum((Counter(dict(part.summary)) for part in parts), Counter[str]())
    return Digest(
        summary=DigestSummary(**totals),
        rooms=page,
        next_page=_page_after(page[-1]) if more or floor else None,
    )


def _survey_for(args: GetDigest) -> SurveyRooms:
    below = _place_of(args.page) if args.page else None
    if args.unread_only:
        since = clock.now() - UNREAD_LOOKS_BACK
        return SurveyRooms(since=since, project=args.project, unread_by=args.agent, below=below)
    since = clock.to_stored(args.since) if args.since else clock.now() - RECENT
    return SurveyRooms(since=since, project=args.project, exclude_stale=args.exclude_stale, below=below)


def _fill(rooms: Iterable[RoomActivity]) -> tuple[list[RoomActivity], bool]:
    """As many rooms as a page holds, and whether there are more."""
    page: list[RoomActivity] = []
    size = 0
    for room in rooms:
        size += len(room.model_dump_json().encode())
        if page and size > PAGE_BYTES:
            return page, True
        page.append(room)
    return page, False


def _page_after(room: RoomActivity) -> str:
    return "{}.{}".format(*room.place)


def _place_of(page: str) -> tuple[int, str]:
    time, _, uid = page.partition(".")
    if not (uid and time.removeprefix("-").isdecimal() and len(time) < 20):
        raise bad_page()
    return int(time), uid


def _hint(project: str, everywhere: bool) -> str:
    hint = f"Nothing is new in project {project!r}. list_rooms shows the projects that exist."
    return hint if everywhere else f"{hint} For other nodes' rooms, pass cluster_wide=true."
