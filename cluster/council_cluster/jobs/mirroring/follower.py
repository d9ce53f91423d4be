"""A mirror's side: following one owner, for as long as it is alive and has rooms for this node."""

import logging
import sqlite3
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import Protocol, TypeVar

from council_node.base import clock
from council_node.base.backoff import Backoff
from council_node.base.errors import Busy, HubError, OwnerUnreachable
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.operation import Operation
from council_node.replication.mirrors.intake import Intake
from council_node.replication.mirrors.mirror import Mirror
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.mirrors.operations import plan_copies, pull_copies, pull_removals
from council_node.replication.mirrors.protocol import AskPlan, AskRemovals, Plan, Pull
from council_node.store.database import is_damage

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.25
LONGEST_PAUSE = 30.0
ROOMS_AT_ONCE = 100
# A write takes its time before it commits, so it may be older than a read that missed it.
RETRACTION_SLACK = 60 * clock.SECOND


class Ask(Protocol):
    def __call__(self, node_id: str, operation: Operation[A, R], args: A) -> Awaitable[R]: ...


# Which of these rooms, that the mirror's owner no longer has, went to another node.
Moved = Callable[[Mirror, Collection[str]], Awaitable[set[str]]]


class Follower:
    def __init__(
        self, mirrors: MirrorSet, me: str, owner: str, ask: Ask, moved: Moved, must_wait: Callable[[], bool]
    ) -> None:
        """`must_wait` says whether the owner may have rooms for this node later, and would not offer them."""
        # Rooms that the owner no longer has. Their copies are kept only while they have a new owner.
        self.disowned: set[str] = set()
        self._mirrors = mirrors
        self._me = me
        self._owner = owner
        self._ask = ask
        self._moved = moved
        self._must_wait = must_wait
        self._intake: Intake | None = None
        self._returning = True
        self._stopped = False

    def stop(self) -> None:
        """After the answer that is on its way, so that nothing is left half done."""
        self._stopped = True

    async def run(self) -> None:
        backoff = Backoff(RETRY_SECONDS, LONGEST_PAUSE)
        while not self._stopped:
            try:
                await self._follow_a_plan()
                backoff.reset()
                continue
            except (OwnerUnreachable, Busy):
                backoff.reset()
            except Exception as error:
                facts = {"peer_id": self._owner, "reason": str(error)}
                log.warning(
                    "Cannot mirror a peer, and will try again",
                    extra=facts,
                    exc_info=not isinstance(error, HubError),
                )
                if isinstance(error, sqlite3.Error) and is_damage(error) and (mirror := self._mirror):
                    mirror.damaged = True
            self._returning = True
            await backoff.sleep()

    @property
    def _mirror(self) -> Mirror | None:
        return self._mirrors.find(self._owner)

    async def _follow_a_plan(self) -> None:
        mirror = self._mirror
        whole = mirror.keeping_up() if mirror else set()
        asked = AskPlan(mirror=self._me)
        if mirror:
            asked = AskPlan(mirror=self._me, mark=mirror.label.mark, held=[*mirror.held], whole=sorted(whole))
        plan = await self._ask(self._owner, plan_copies, asked)
        if mirror and await self._put_away(mirror, plan):
            return
        if mirror is None and not plan.follow:
            self._intake = None
            if self._must_wait():
                await self._idle(plan)
            else:
                self.stop()
            return
        mirror = mirror or await self._mirrors.begin(self._owner)
        self.disowned = set()
        await self._let_go(mirror, plan.gone)
        await mirror.discard(plan.spare)
        if self._intake is None or self._intake.mirror is not mirror:
            self._intake = Intake(mirror)
        intake = self._intake
        await intake.adopt(plan)
        if self._returning:
            await self._remove_first(intake, plan)
            self._returning = False
        # An owner does not count the copies that are from before its restore.
        await self._pull(intake, plan, reported=whole if asked.mark.life == plan.mark.life else set())

    async def _put_away(self, mirror: Mirror, plan: Plan) -> bool:
        """Now that the owner has answered, deal with a file that cannot follow it. Say whether there was one."""
        mark = mirror.label.mark
        if (
            mirror.held
            and mark.life != plan.mark.life
            and mark.position > plan.former_lives.get(mark.life, 0)
        ):
            log.warning(
                "A peer was restored to before its mirror here, which is kept", extra={"peer_id": self._owner}
            )
            await self._mirrors.orphan(mirror)
        elif mirror.damaged or not (mirror.held or plan.follow):
            await self._mirrors.remove(mirror)
        else:
            return False
        return True

    async def _idle(self, plan: Plan) -> None:
        position = plan.mark.position
        pull = partial(Pull, mirror=self._me, plan=plan.id)
        while not self._stopped:
            if (news := (await self._ask(self._owner, pull_copies, pull(position=position))).news) is None:
                return
            position = news.changes.position

    async def _let_go(self, mirror: Mirror, gone: Collection[str]) -> None:
        if gone:
            self.disowned = self.disowned | await self._moved(mirror, gone)
        await mirror.discard(set(gone) - self.disowned)

    async def _remove_first(self, intake: Intake, plan: Plan) -> None:
        """Catching up may take long, and the owner may go away in the middle of it."""
        behind = [it for it in intake.mirror.copies() if it.position != plan.mark.position]
        for start in range(0, len(behind), ROOMS_AT_ONCE):
            some = behind[start : start + ROOMS_AT_ONCE]
            since = min(it.as_of for it in some) - RETRACTION_SLACK
            asked = AskRemovals(uids=[it.uid for it in some], since=since)
            await intake.remove(await self._ask(self._owner, pull_removals, asked))

    async def _pull(self, intake: Intake, plan: Plan, reported: set[str]) -> None:
        """Return when it is time for a new plan, which also tells the owner of the copies that are now whole."""
        mirror, compared = intake.mirror, None
        while not (mirror.damaged or self._stopped):
            fetch, bookmark = intake.lacking(ROOMS_AT_ONCE)
            if not fetch and compared is not mirror.held:
                if mirror.keeping_up() != reported:
                    return
                compared = mirror.held
            pull = Pull(
                mirror=self._me,
                plan=plan.id,
                position=mirror.label.mark.position,
                fetch=fetch,
                bookmark=bookmark,
            )
            if (news := (await self._ask(self._owner, pull_copies, pull)).news) is None:
                return
            await intake.take(news)
            self._returning = news.fell_behind or bool(news.changes.afresh)
            if news.changes.withdrawn:
                await self._let_go(mirror, news.changes.withdrawn)
            if news.changes.withdrawn or self._returning:
                return
