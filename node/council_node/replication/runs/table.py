"""What a database keeps of its own runs and its peers'. None of it is an event, so no mirror moves on."""

import secrets

from council_node.base.model import Model
from council_node.core.transaction import Reading, Writing
from council_node.replication.runs.origin import Origin, Site

RUNS_KEPT = 500
PLACES_KEPT = 8


class Run(Model):
    id: str
    # Counted from the folder's first.
    number: int
    started: int


class Lineage(Model):
    """A folder's present run, and the ids of its latest runs, that one included."""

    run: Run
    ids: list[str]

    def lacks(self, run: Run) -> bool:
        return run.id not in self.ids and run.number > self.run.number - len(self.ids)


class Own(Model):
    lineage: Lineage | None = None
    # The paths at which it has run, the present one last.
    places: list[str] = []
    # Of the last run.
    site: Site | None = None
    # Set if this folder is, or may be, a copy.
    origin: Origin | None = None
    # The ids of the other folders' runs that it has acted on.
    noticed: list[str] = []
    # The peers that it has told of a run since it was restored. None if it never was.
    told_since_restore: list[str] | None = None

    def is_restored_for(self, peer: str) -> bool:
        return self.told_since_restore is not None and peer not in self.told_since_restore


class Seen(Model):
    """What a node has been told by one peer."""

    lineage: Lineage
    # The last run that a later one did not descend from. It is kept, since a reply may be lost.
    other: Run | None = None


class Fork(Model):
    """Two folders have run as this node."""

    node: str
    node_id: str
    other_started: int
    noticed: int


def own_runs(tx: Reading) -> Own:
    return Own.model_validate_json(tx.meta("runs") or "{}")


def begin_run(tx: Writing, place: str, site: Site | None, origin: Origin | None) -> Lineage:
    own = own_runs(tx)
    last, places = own.lineage, [*(it for it in own.places if it != place), place]
    run = Run(id=secrets.token_hex(8), number=last.run.number + 1 if last else 1, started=tx.now)
    lineage = Lineage(run=run, ids=[*(last.ids if last else ()), run.id][-RUNS_KEPT:])
    _update(tx, lineage=lineage, places=places[-PLACES_KEPT:], site=site, origin=origin)
    return lineage


def note_restore(tx: Writing) -> None:
    """A backup lacks the later runs, its own and its peers', and that is no sign of a copy."""
    _update(tx, told_since_restore=[], places=[], site=None, origin=None)
    tx.execute("DELETE FROM meta WHERE key GLOB 'runs_of.*'")


def note_told(tx: Writing, peer: str) -> None:
    _update(tx, told_since_restore=[*(own_runs(tx).told_since_restore or ()), peer])


def note_other(tx: Writing, other: Run) -> bool:
    """Say whether it is another folder's run, and news to this one."""
    own = own_runs(tx)
    if other.id in own.noticed or not (own.lineage and own.lineage.lacks(other)):
        return False
    _update(tx, noticed=[*own.noticed, other.id][-RUNS_KEPT:])
    return True


def seen_of(tx: Reading, node_id: str) -> Seen | None:
    stored = tx.meta(f"runs_of.{node_id}")
    return Seen.model_validate_json(stored) if stored else None


def see_run(tx: Writing, node_id: str, lineage: Lineage, *, restored: bool) -> Run | None:
    """Keep a peer's run. Return the run that was kept before, if another folder made it."""
    before = None if restored else seen_of(tx, node_id)
    if before and lineage.run.id in before.lineage.ids:  # A repeated call, or a late one.
        return None
    other = before.lineage.run if before and lineage.lacks(before.lineage.run) else None
    seen = Seen(lineage=lineage, other=other or (before.other if before else None))
    tx.set_meta(f"runs_of.{node_id}", seen.model_dump_json())
    return other


def forks(tx: Reading) -> list[Fork]:
    stored = tx.column("SELECT value FROM meta WHERE key GLOB 'fork_of.*' ORDER BY key")
    return [Fork.model_validate_json(it) for it in stored]


def note_fork(tx: Writing, node: str, node_id: str, other: Run) -> Fork:
    fork = Fork(node=node, node_id=node_id, other_started=other.started, noticed=tx.now)
    tx.set_meta(f"fork_of.{node_id}", fork.model_dump_json())
    return fork


def _update(tx: Writing, **changes: object) -> None:
    tx.set_meta("runs", own_runs(tx).model_copy(update=changes).model_dump_json())
