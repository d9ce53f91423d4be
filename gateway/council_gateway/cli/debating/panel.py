"""Who sits where, from the names on the command line."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count

from council_gateway.adapters.agents.config import AgentSpec, installed, lacking
from council_gateway.cli.terminal import Failed
from council_node.core.keys.model import name_key

NO_AGENTS = "none"
_STANCES = ("for", "against")
_RESERVED_NAMES = ("operator", "system")


@dataclass(frozen=True)
class Lineup:
    """The seats that were asked for. Each entry is a comma list of NAME, NAME:for or NAME:against."""

    agents: Sequence[str] = ()
    invited: Sequence[str] = ()
    # Those who have a key already, or need none.
    seated: Sequence[str] = ()
    chair: str | None = None

    @property
    def seated_names(self) -> list[str]:
        return [name for name, _ in _entries(self.seated)]


@dataclass
class Panel:
    # As start_debate takes them.
    participants: list[str] = field(default_factory=list)
    chair: str = ""
    # The seats that this machine fills, and the agent in each.
    own: dict[str, str] = field(default_factory=dict)
    # The seats that need a key.
    invited: list[str] = field(default_factory=list)
    # The seats of friends who were invited, and keep the key that they have.
    returning: list[str] = field(default_factory=list)
    # Names that were asked for and belong to a key, and the seats given instead.
    renamed: list[tuple[str, str]] = field(default_factory=list)


def own_agents(lineup: Lineup, specs: Mapping[str, AgentSpec]) -> list[tuple[str, str]]:
    """Names and stances. Raises Failed unless the lineup makes a panel."""
    agents = _entries(lineup.agents) or [(name, "") for name in installed(dict(specs))]
    if agents == [(NO_AGENTS, "")] and NO_AGENTS not in specs:
        agents = []
    others = [name for name, _ in _entries([*lineup.invited, *lineup.seated])]
    for name in [name for name, _ in agents] + [it for it in [lineup.chair] if it and it not in others]:
        require_agent(name, specs)
    if not agents and not others:
        raise Failed(
            "There is nobody to debate. Install claude, codex or gemini, name agents from agents.toml "
            "with --agents, or --invite a friend's."
        )
    chair = lineup.chair or (agents[0][0] if agents else None)
    if chair and not (lineup.chair and chair in others):
        require_runnable(chair, specs, "The chair", "Name another with --chair.")
    return agents


def require_agent(name: str, specs: Mapping[str, AgentSpec]) -> AgentSpec:
    if name not in specs:
        raise Failed(
            f"There is no agent named {name!r}. There are: {', '.join(specs)}. "
            "Add others to agents.toml in the data folder."
        )
    return specs[name]


def require_runnable(name: str, specs: Mapping[str, AgentSpec], role: str, advice: str) -> AgentSpec:
    """A failed turn is not offered again, so what is sure to fail is refused before it takes one."""
    spec = require_agent(name, specs)
    if reason := lacking(spec):
        raise Failed(f"{role} {name} cannot run: {reason}. {advice}")
    return spec


def plan_panel(
    lineup: Lineup, specs: Mapping[str, AgentSpec], key_names: Iterable[str], friends: Iterable[str] = ()
) -> Panel:
    """Nobody else may speak under a key's name, so a seat that would have one is numbered.

    `friends` are the names of the keys whose holders sit under their own name when they are invited again.
    """
    panel, seated = Panel(), _entries(lineup.seated)
    known = {name_key(name): name for name in friends}
    keyed = {name_key(name) for name in chain(key_names, _RESERVED_NAMES)}
    taken = keyed | {name_key(name) for name, _ in seated}
    first_seat: dict[str, str] = {}

    def free_seat(name: str) -> str:
        choices = chain([name], (f"{name}-{number}" for number in count(2)))
        seat = next(choice for choice in choices if name_key(choice) not in taken)
        taken.add(name_key(seat))
        if name_key(name) in keyed:
            panel.renamed.append((name, seat))
        return seat

    def join(name: str, seat: str, stance: str) -> None:
        first_seat.setdefault(name, seat)
        panel.participants.append(f"{seat}:{stance}" if stance else seat)

    for name, stance in own_agents(lineup, specs):
        panel.own[seat := free_seat(name)] = name
        join(name, seat, stance)
    for name, stance in _entries(lineup.invited):
        if name_key(name) in known:
            panel.returning.append(seat := known.pop(name_key(name)))
        else:
            panel.invited.append(seat := free_seat(name))
        join(name, seat, stance)
    for name, stance in seated:
        join(name, name, stance)

    chair = lineup.chair or next(iter(first_seat))
    if chair not in first_seat:
        first_seat[chair] = free_seat(chair)
        panel.own[first_seat[chair]] = chair
    panel.chair = first_seat[chair]
    return panel


def _entries(given: Sequence[str]) -> list[tuple[str, str]]:
    entries = []
    for entry in filter(str.strip, ",".join(given).split(",")):
        name, _, stance = (part.strip() for part in entry.partition(":"))
        if not name or (stance and stance.lower() not in _STANCES):
            raise Failed(f"{entry.strip()!r} is not a seat. Write NAME, NAME:for or NAME:against.")
        entries.append((name, stance.lower()))
    return entries
