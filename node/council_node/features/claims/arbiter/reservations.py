"""What an arbiter knows to be claimed in a repository, and how it brings that up to date."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from council_node.base import clock
from council_node.base.model import Model
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.claims.conflicts import Hold


class Reservation(Model):
    hold: Hold
    # The node that had its room.
    node: str
    # False if it was granted without this arbiter, until its holder has been told of any clash.
    checked: bool = True
    # It ran out while its node was away, where its session's work may have renewed it. It refuses nobody.
    lapsed: bool = False

    @property
    def key(self) -> tuple[str, bool]:
        """A renewal that asks for more paths is reserved beside the claim as it stands."""
        return self.hold.claim.claim_id, self.hold.confirmed


class Holdings(Model):
    """One node's account of a repository."""

    holds: list[Hold] = []
    # Those of the rooms asked about that it has, and that are public.
    room_uids: list[str] = []


def reservations_in(tx: Reading, repo_key: str) -> list[Reservation]:
    bodies = tx.column("SELECT body FROM reservations WHERE repo_key = ? ORDER BY claim_id", (repo_key,))
    return [Reservation.model_validate_json(body) for body in bodies]


def repositories_with(tx: Reading, claim_ids: Iterable[str | None]) -> list[str]:
    return tx.column(
        "SELECT DISTINCT repo_key FROM reservations WHERE claim_id IN (SELECT value FROM json_each(?))",
        (json_list(claim_ids),),
    )


def store_reservations(
    tx: Writing, repo_key: str, before: Sequence[Reservation], after: Sequence[Reservation]
) -> None:
    old, new = {it.key: it for it in before}, {it.key: it for it in after}
    tx.db.executemany(
        "DELETE FROM reservations WHERE repo_key = ? AND claim_id = ? AND confirmed = ?",
        [(repo_key, *key) for key in old.keys() - new.keys()],
    )
    tx.db.executemany(
        "INSERT OR REPLACE INTO reservations VALUES (?, ?, ?, ?)",
        [
            (repo_key, *key, it.model_dump_json(exclude_defaults=True))
            for key, it in new.items()
            if it != old.get(key)
        ],
    )


def brought_up_to_date(
    known: Sequence[Reservation],
    answers: Mapping[str, Holdings],
    holder_of: Callable[[str], str | None],
    is_forgotten: Callable[[str], bool],
) -> list[Reservation]:
    """A room's owner is believed. What nobody can answer for stands until it expires."""
    answered = {uid for it in answers.values() for uid in it.room_uids}

    def is_unanswered(it: Reservation) -> bool:
        uid = it.hold.room.uid
        # A room that the directory lists and nobody has is away, or was moving as the nodes were asked.
        return uid not in answered and (holder_of(uid) is not None or it.node not in answers)

    now = clock.to_datetime(clock.now())
    unanswered = list(filter(is_unanswered, known))
    standing = (it for it in unanswered if it.hold.claim.expires_at > now)
    lapsed = (
        it.model_copy(update={"lapsed": True})
        for it in unanswered
        if it.hold.claim.expires_at <= now and it.hold.claim.auto_renew and not is_forgotten(it.node)
    )
    return list({it.key: it for it in (*standing, *lapsed, *_reported(known, answers))}.values())


def _reported(known: Iterable[Reservation], answers: Mapping[str, Holdings]) -> Iterator[Reservation]:
    allowed: defaultdict[str, set[str]] = defaultdict(set)
    for it in known:
        if it.checked and not it.lapsed:
            allowed[it.hold.claim.claim_id].update(it.hold.claim.paths)
    for node, answer in answers.items():
        for hold in answer.holds:
            checked = allowed[hold.claim.claim_id].issuperset(hold.claim.paths)
            # What is neither confirmed nor allowed has yet to be judged.
            if checked or hold.confirmed:
                yield Reservation(hold=hold, node=node, checked=checked)
