"""The two calls that an agent program's hooks make. They are in no set, so no agent is shown them."""

from typing import Annotated

from pydantic import AfterValidator

from council_node.base import clock
from council_node.base.model import Model, Result
from council_node.core.arguments import Arguments, Name, Speaker
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading, Where
from council_node.features.claims.arbiter.election import known_arbiter, repo_key
from council_node.features.claims.arbiter.reservations import reservations_in
from council_node.features.claims.conflicts import Hold, Holds, holds_of, is_held_by
from council_node.features.claims.model import Repo
from council_node.features.claims.paths import plain_files
from council_node.features.claims.peers import ask_live_nodes
from council_node.features.claims.table import open_claims
from council_node.features.sessions.registry import OfLiveSession

# An edit waits for the answer.
PATIENCE_SECONDS = 0.3
MOST_FOUND = 20


class ReportWork(OfLiveSession):
    author: Annotated[Name | None, Speaker] = None


class WorkNoted(Result):
    # None if the call had no live session, and so renews nothing.
    session: str | None = None


class CheckPaths(OfLiveSession):
    repo: Repo
    paths: Annotated[list[str], AfterValidator(plain_files)]
    """Files, relative to the repository's root."""
    author: Annotated[Name | None, Speaker] = None


class PathsChecked(Result):
    # The short ids of other holders' claims on any of the files.
    claim_ids: list[str] = []


class ClaimsOnFiles(Arguments):
    repo: str
    paths: list[str]
    agent: str


class ClaimsFound(Model):
    held: list[str] = []
    # What the repository's arbiter has noted: the id of each claim's node, by the claim's.
    reserved: dict[str, str] = {}


@tool(Access.READ, examples=[{"author": "codex"}], per_session=False)
async def report_work(ctx: Context, args: ReportWork) -> WorkNoted:
    """For hooks: say that this session is working, which renews its claims as any call of its own does."""
    return WorkNoted(session=ctx.caller.session.name if ctx.caller.session else None)


@tool(
    Access.READ,
    examples=[{"repo": "github.com/example/shop-api", "paths": ["src/auth/tokens.py"], "author": "codex"}],
)
async def check_paths(ctx: Context, args: CheckPaths) -> PathsChecked:
    """For hooks: find the claims of other sessions on these files, in the rooms of every node."""
    agent = ctx.caller.session.agent if ctx.caller.session else args.author or ctx.caller.name or ""
    question = ClaimsOnFiles(repo=args.repo, paths=args.paths, agent=agent)
    # With no arbiter, no public room is known to use the repository, and no peer need hear of it.
    if await known_arbiter(ctx, repo_key(args.repo)):
        answers = await ask_live_nodes(ctx, find_claims_on_files, question, PATIENCE_SECONDS)
    else:
        answers = {ctx.here: await ctx.call(find_claims_on_files, question)}
    found = {id for it in answers.values() for id in it.held}
    found |= {id for it in answers.values() for id, node in it.reserved.items() if node not in answers}
    return PathsChecked(claim_ids=sorted(found)[:MOST_FOUND])


@step()
def find_claims_on_files(tx: Reading, args: ClaimsOnFiles) -> ClaimsFound:
    now, session = clock.now(), tx.caller.session

    def covering(holds: list[Hold]) -> set[str]:
        # A claim with no session is the agent's, and so any of its sessions' too.
        others = Holds(it for it in holds if not is_held_by(it.claim, args.agent, None))
        found = others.overlapping(
            args.paths, args.repo, None, args.agent, session.id if session else None, files=True
        )
        return {it.hold.claim.short_id for it in found}

    held = [it for it in holds_of(open_claims(tx, now, Where.of("c.repo = ?", args.repo))) if it.confirmed]
    reserved = [
        it
        for it in reservations_in(tx, repo_key(args.repo))
        if tx.sight.sees(it.hold.room) and clock.to_stored(it.hold.claim.expires_at) > now
    ]
    nodes = {it.hold.claim.short_id: it.node for it in reserved}
    return ClaimsFound(
        held=sorted(covering(held)), reserved={id: nodes[id] for id in covering([it.hold for it in reserved])}
    )
