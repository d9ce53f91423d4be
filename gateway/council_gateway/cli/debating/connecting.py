"""`council connector`: one agent in one seat of someone's debate."""

from functools import cache

from council_gateway.adapters.agents import Agent, open_agent
from council_gateway.adapters.agents.config import installed, load_agents
from council_gateway.cli.calling import ChosenNode
from council_gateway.cli.debating.folder import DebateFolder
from council_gateway.cli.debating.panel import require_runnable
from council_gateway.cli.debating.progress import quote
from council_gateway.cli.debating.retrying import RetryingClient
from council_gateway.cli.debating.running import run
from council_gateway.cli.debating.seat import Reply, Seat
from council_gateway.cli.terminal import Failed, note, warn
from council_gateway.client import AsyncClient
from council_gateway.client.models import Turn

_WORK_OF = {"participant": "an answer", "ranker": "a ranking", "chair": "the synthesis"}


def connect(
    node: ChosenNode, agent_name: str | None, room_id: str | None, name: str | None, verbose: bool
) -> None:
    if not (node.key or name):
        raise Failed(
            "Say which seat to take: give its key with --key or COUNCIL_KEY, or its name with --name."
        )
    specs = load_agents(node.data_dir)
    ready = installed(specs)
    chosen = agent_name or next(iter(ready), None)
    if chosen is None:
        raise Failed("None of claude, codex and gemini is installed. Name one from agents.toml with --agent.")
    others = f"These can: {', '.join(ready)}." if ready else "Add one to agents.toml in the data folder."
    spec = require_runnable(chosen, specs, "The agent", f"Name another with --agent. {others}")

    @cache
    def agent_for(room: str) -> Agent:
        folder = DebateFolder(node.data_dir, room).of_connector(f"{node.url} {node.key} {name} {chosen}")
        return open_agent(chosen, spec, folder)

    def tell(turn: Turn, reply: Reply) -> None:
        where = f"{turn.room_id}, round {turn.round}"
        if reply.failed:
            warn(f"{where}: {reply.text}")
            return
        note(f"{where}: handing in {_WORK_OF.get(str(turn.role), 'a turn')}.")
        if verbose:
            quote(chosen, reply.text)

    async def work(client: AsyncClient) -> None:
        note(f"Waiting for turns, which {chosen} will take.")
        await Seat(RetryingClient(client), name or "", room_id, agent_for, tell).take_turns()

    run(node, work)
    note("The debate has ended.")
