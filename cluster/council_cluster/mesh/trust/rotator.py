"""Works out who remains, and takes the live nodes through a change of cookie."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256

from council_cluster.mesh.membership.model import Member
from council_cluster.mesh.membership.view import View
from council_cluster.mesh.trust.driver import TrustDriver
from council_cluster.mesh.trust.introductions import (
    RESERVED_SECONDS,
    Introduction,
    Introductions,
    is_of_first_release,
)
from council_cluster.mesh.trust.rotation import Remaining
from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.key_pair import fingerprint
from council_cluster.transport.methods import OFFER
from council_node.admin.rotation.model import CookieRotated, LeftOutNode, LeftOutReason, RemainingNode
from council_node.base.errors import Conflict
from council_proto import trust_pb2 as pb

COOKIE_BYTES = 24
OFFER_TIMEOUT = 4.0
SETTLE_SECONDS = 0.5  # For calls that set out with the previous cookie to arrive.


@dataclass
class _Plan:
    remaining: list[Remaining]
    evicted: dict[str, str]
    answered: list[str]
    left_out: list[LeftOutNode] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return sha256(repr(sorted(self.remaining)).encode()).hexdigest()[:16]


class Rotator:
    def __init__(
        self,
        trust: TrustDriver,
        introductions: Introductions,
        view: View,
        client: Client,
        setting: str | None,
    ) -> None:
        """`setting` names the one that gives this node its cookie, if one does."""
        self._trust = trust
        self._introductions = introductions
        self._view = view
        self._client = client
        self._setting = setting
        self._rotating = asyncio.Lock()

    async def rotate(self, evicting: Sequence[str], *, dry_run: bool, plan_id: str | None) -> CookieRotated:
        if self._setting:
            raise Conflict(
                f"This node's cookie comes from {self._setting}, so change it there. Restart the nodes one by "
                "one with a new COUNCIL_COOKIE and the old one as COUNCIL_PREVIOUS_COOKIE. Then restart each "
                "without the old one, which shuts out whoever has only that."
            )
        async with self._rotating:
            plan = await self._plan(evicting, reserve=not dry_run)
            if plan_id and plan_id != plan.id:
                raise Conflict("The nodes that would remain are no longer those shown. Nothing was changed.")
            if not dry_run:
                await self._carry_out(plan)
        me = self._view.me.id
        away = (
            {it.node_id for it in plan.remaining} - {me, *plan.answered}
            if dry_run
            else self._trust.state.behind
        )
        remaining = [
            RemainingNode(node=name, id=node_id, key=fingerprint(key), away=node_id in away)
            for node_id, name, key in plan.remaining
        ]
        return CookieRotated(
            dry_run=dry_run, plan=plan.id, remaining=remaining, left_out=plan.left_out, notes=plan.notes
        )

    async def _plan(self, evicting: Sequence[str], *, reserve: bool) -> _Plan:
        me, members = self._view.me, sorted(self._view.members.values(), key=lambda it: (it.name, it.id))
        if reserve:
            self._require_unreserved(self._introductions.reserve(me.id, evicting))
        heard = await self._ask_live_peers(evicting, reserve=reserve)
        pins = self._trust.state.pins
        witnesses = {it: one.witness for it, one in heard.items() if one.public_key == pins.get(it)}
        plan = _Plan(
            [Remaining(me.id, me.name, self._trust.signer.key.public)], self._trust.evicted, [*witnesses]
        )
        for witness in witnesses.values():
            self._require_unreserved(witness.reserved_by)
            plan.evicted |= witness.evicted

        for member in members:
            keys = {pins.get(member.id), *(witness.pins.get(member.id) for witness in witnesses.values())}
            known = [
                key for key in keys | {heard[member.id].public_key if member.id in heard else None} if key
            ]
            if member.id in evicting:
                plan.evicted[member.id] = member.name
                plan.left_out.append(LeftOutNode(node=member.name, id=member.id, reason="evicted"))
            elif reason := _why_left_out(member, known):
                if member.id not in plan.evicted:
                    plan.left_out.append(LeftOutNode(node=member.name, id=member.id, reason=reason))
            else:
                plan.remaining.append(Remaining(member.id, member.name, known[0]))
                if member.id in witnesses and witnesses[member.id].cookie_from_settings:
                    plan.notes.append(
                        f"Node {member.name} has the old cookie in its settings. It keeps the new one in its "
                        "data folder, but no new node can join with that setting."
                    )
        for node in plan.remaining:
            plan.evicted.pop(node.node_id, None)
        return plan

    async def _ask_live_peers(self, evicting: Sequence[str], *, reserve: bool) -> dict[str, Introduction]:
        asked = [node_id for node_id in self._view.present() if node_id not in evicting]
        answers = await asyncio.gather(
            *(self._introductions.ask(node_id, reserve=reserve, evicting=evicting) for node_id in asked)
        )
        return {node_id: answer for node_id, answer in zip(asked, answers, strict=True) if answer}

    def _require_unreserved(self, holder: str) -> None:
        if holder:
            name = self._view.members[holder].name if holder in self._view.members else holder
            raise Conflict(
                f"Node {name} is changing the cookie too. Nothing was changed here. "
                f"Try again in {RESERVED_SECONDS:.0f} seconds."
            )

    async def _carry_out(self, plan: _Plan) -> None:
        """All take the new cookie beside the old one, and only then does any let go of the old."""
        me = self._trust.signer
        cookies = [secrets.token_urlsafe(COOKIE_BYTES), *(cookie.text for cookie in self._trust.cookies)]
        rotation = await asyncio.to_thread(me.rotate, cookies, plan.remaining, plan.evicted)
        live = [it.node_id for it in plan.remaining if it.node_id in plan.answered]
        await self._step(me.hand_over(rotation, overlap=True), live)
        await asyncio.sleep(SETTLE_SECONDS)
        await self._step(me.hand_over(rotation), live)

    async def _step(self, handover: pb.Handover, node_ids: Sequence[str]) -> None:
        async def offer(node_id: str) -> None:
            with suppress(Unreachable):  # It catches up as a sleeper does.
                self._trust.note_receipt(await self._client.call(node_id, OFFER, handover, OFFER_TIMEOUT))

        if not await self._trust.follow(handover):
            raise Conflict("Another node has changed the cookie meanwhile. Try again.")
        await asyncio.gather(*map(offer, node_ids))


def _why_left_out(member: Member, keys: Sequence[bytes]) -> LeftOutReason | None:
    if is_of_first_release(member):
        return "earlier_release"
    if len(keys) > 1:
        return "key_disputed"
    return None if keys else "key_unknown"
