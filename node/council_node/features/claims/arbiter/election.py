"""Which node is a repository's arbiter: the first that needed one, or its home, until it is forgotten."""

from hashlib import blake2b

from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.context import Context
from council_node.core.home import Home
from council_node.core.operation import step
from council_node.core.records.table import Kind
from council_node.features.claims.peers import able_nodes, ask_live_nodes


class Appointment(Model):
    # None only in an answer, from a node that knows of no arbiter.
    node: str | None = None
    # It is the home of the node that appointed it, and so does not hand over to a home of its own.
    at_home: bool = False


ARBITERS = Kind("arbiter", Appointment)


class OneRepository(Arguments):
    repo_key: str


def repo_key(repo: str) -> str:
    """Records last for good, so they hold no repository's name."""
    return blake2b(repo.encode(), digest_size=16).hexdigest()


async def known_arbiter(ctx: Context, key: str) -> str | None:
    known = await ctx.read(lambda tx: ARBITERS.get(tx.as_system(), key))
    return known.node if known and known.node and not ctx.cluster.is_forgotten(known.node) else None


@step()
async def name_arbiter(ctx: Context, args: OneRepository) -> Appointment:
    ctx.caller.require_node()
    return Appointment(node=await known_arbiter(ctx, args.repo_key))


async def find_arbiter(ctx: Context, key: str) -> str | None:
    """Appoint one if there is none. None if too few nodes answer to rule out that the others have one."""
    if known := await known_arbiter(ctx, key):
        return known
    nodes = able_nodes(ctx)
    everyone = {it.id for it in nodes}
    if not _outnumber({it.id for it in nodes if it.state == "alive"}, everyone):
        return None
    # No room is made. Holding the name keeps other nodes from appointing themselves meanwhile.
    async with ctx.cluster.reserve(f"arbiter:{key}"):
        answers = await ask_live_nodes(ctx, name_arbiter, OneRepository(repo_key=key))
        if known := next((it.node for it in answers.values() if it.node), None):
            return known
        if not _outnumber(set(answers), everyone):
            return None
        home = ctx.with_services(live_home, ctx)
        chosen = home if home and home in answers else ctx.here
        await appoint(ctx, key, chosen)
    return chosen


def live_home(ctx: Context, home: Home) -> str | None:
    return home.live_peer(ctx.cluster.status()) if home.wanted else None


async def appoint(ctx: Context, key: str, node_id: str) -> None:
    own = ctx.detached(ctx.caller)
    await own.write(lambda tx: ARBITERS.put(tx, key, Appointment(node=node_id, at_home=node_id != ctx.here)))
    await ctx.cluster.tell_peers(own.events)


def _outnumber(some: set[str], everyone: set[str]) -> bool:
    """True of at most one side of a partition. Of two halves, that with the lowest id wins."""
    return (2 * len(some), min(everyone) in some) > (len(everyone), False)
