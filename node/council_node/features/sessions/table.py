"""The sessions that call this node. Every change to them is written to the agent's roster too."""

import sqlite3
from collections.abc import Iterable
from typing import Literal, NamedTuple

from council_node.base.errors import TooLarge
from council_node.core.caller import Introduction, Session
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Writing
from council_node.features.sessions.naming import digest, free_name, session_id, short_name
from council_node.features.sessions.rosters import ROSTERS, ListedSession, Liveness, Roster, roster_key

MOST_SESSIONS = 200
UNNAMED_LENGTH = 6

Ending = Literal["asked", "silent"]


class LocalSession(NamedTuple):
    session: Session
    former_name: str | None
    folder: str
    branch: str
    seen_at: int
    ended: Ending | None


def find_session(tx: Reading, id: str) -> LocalSession | None:
    row = tx.row("SELECT * FROM sessions WHERE id = ?", (id,))
    return _local(tx, row) if row else None


def live_sessions(tx: Reading, agent: str | None = None) -> list[LocalSession]:
    rows = tx.rows(
        "SELECT * FROM sessions WHERE ended IS NULL AND (?1 IS NULL OR agent = ?1) ORDER BY since, id",
        (agent and name_key(agent),),
    )
    return [_local(tx, row) for row in rows]


def last_agent_with(tx: Reading, given: str) -> str | None:
    """Who last used this id, for a call that has neither a key nor an author."""
    row = tx.row("SELECT * FROM sessions WHERE given = ? ORDER BY seen_at DESC LIMIT 1", (digest(given),))
    return _local(tx, row).session.agent if row else None


def unstored_session(node_id: str, agent: str, said: Introduction, now: int) -> Session:
    id = session_id(agent, said.id)
    name = f"{agent}/{short_name(agent, said.name) or id[:UNNAMED_LENGTH]}"
    return Session(id=id, name=name, node=node_id, since=now, headless=said.headless)


def open_session(tx: Writing, agent: str, said: Introduction) -> LocalSession:
    """Start a session, take up one that had ended, or note where a live one now works."""
    new, known = unstored_session(tx.node.id, agent, said, tx.now), Liveness(tx, agent)
    stored = find_session(tx, new.id)
    if stored and not stored.ended:
        tx.execute(
            "UPDATE sessions SET folder = ?, branch = ? WHERE id = ?",
            (*((said.folder, said.branch) if said.folder else (stored.folder, stored.branch)), new.id),
        )
    else:
        if len(known.live.keys() - {new.id}) >= MOST_SESSIONS:
            raise TooLarge(
                f"{agent!r} has {MOST_SESSIONS} live sessions, which is the limit. End some with end_session."
            )
        earlier = known.live.get(new.id) or (stored.session if stored else new)
        name = _free(tx, known, earlier.name, new.id)
        tx.insert(
            "sessions",
            replace=True,
            **said.model_dump(include={"folder", "branch", "headless"}),
            id=new.id,
            given=digest(said.id),
            agent=name_key(agent),
            name=name,
            since=tx.now,
            seen_at=tx.now,
        )
    opened = find_session(tx, new.id)
    assert opened
    return opened


def rename_session(tx: Writing, session: Session, short: str) -> None:
    name = _free(tx, Liveness(tx, session.agent), f"{session.agent}/{short}", session.id)
    tx.execute(
        "UPDATE sessions SET former_name = name, name = ?1 WHERE id = ?2 AND name != ?1", (name, session.id)
    )


def end_sessions(tx: Writing, ids: Iterable[str], why: Ending) -> None:
    tx.db.executemany(
        "UPDATE sessions SET ended = ?, seen_at = ? WHERE id = ?", [(why, tx.now, id) for id in ids]
    )


def listed_here(tx: Reading, agent: str) -> list[ListedSession]:
    return [ListedSession(**dict(it.session), former_name=it.former_name) for it in live_sessions(tx, agent)]


def publish_roster(tx: Writing, agent: str, lasts: int) -> None:
    roster = Roster(
        agent=agent,
        node=tx.node.id,
        sessions=listed_here(tx, agent),
        as_of=tx.now,
        valid_until=tx.now + lasts,
    )
    ROSTERS.put(tx, roster_key(agent, tx.node.id), roster)


def _free(tx: Reading, known: Liveness, wanted: str, id: str) -> str:
    here = (it.session for it in live_sessions(tx, wanted.rpartition("/")[0]))
    taken = [it.name for it in (*known.live.values(), *here) if it.id != id]
    return free_name(wanted, taken, tx.node.id, id)


def _local(tx: Reading, row: sqlite3.Row) -> LocalSession:
    session = Session(**row, node=tx.node.id)
    return LocalSession(
        session, row["former_name"], row["folder"], row["branch"], row["seen_at"], row["ended"]
    )
