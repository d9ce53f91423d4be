from council_gateway.render.advice import explained
from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.text import inline, name, names, when
from council_node.features.claims.model import HeldClaim
from council_node.features.claims.operations.release import ClaimReleased, ReleaseClaim, release_claim
from council_node.features.claims.operations.take import ClaimGranted, TakeClaim, claim
from council_node.features.presence.model import PresentAgent
from council_node.features.presence.operations.listing import AgentsPresent, WhoIsHere, who_is_here


@renders(who_is_here)
def _agents(present: AgentsPresent, args: WhoIsHere) -> Document:
    blocks: list[Block | str] = [block for agent in present.agents for block in _agent_blocks(agent)]
    if args.session_name and present.session:
        blocks.insert(0, f"Your session is now {name(present.session)}.")
    if present.total > len(present.agents):
        blocks.append(f"These are the {len(present.agents)} most recently active of {present.total}.")
    return Document(
        blocks or [Absence("Nobody is here.")], present.model_dump(include={"session"}, exclude_none=True)
    )


@renders(claim)
def _claimed(granted: ClaimGranted, args: TakeClaim) -> Document:
    done = f"{'Renewed' if granted.renewed else 'Claimed'} {_subject(granted)} until {when(granted.expires_at)} UTC."
    footer = granted.model_dump(mode="json", include={"claim_id", "expires_at", "session"}, exclude_none=True)
    return Document(
        [explained(done, "Claim it again to renew, and release_claim when you are done.")], footer
    )


@renders(release_claim)
def _released(ended: ClaimReleased, args: ReleaseClaim) -> Document:
    since = f"{names(ended.taken_by)} took it over" if ended.taken_by else "Nobody holds it now"
    done = {
        "held": f"Released {_subject(ended)}.",
        "released": f"You had already released {_subject(ended)}.",
        "expired": f"Your claim on {_subject(ended)} ran out at {when(ended.expires_at)} UTC. {since}: "
        "check for changes that clash with yours.",
    }[ended.was]
    if args.outcome:
        done += " The outcome is posted." if ended.message_id else " This outcome was not posted."
    return Document([done], ended.model_dump(include={"claim_id", "was", "message_id"}, exclude_none=True))


def _agent_blocks(agent: PresentAgent) -> list[Block]:
    line = f"- **{name(agent.who)}**{' (you)' if agent.you and agent.session else ''}"
    line += f"{f' [{name(agent.node)}]' if agent.node else ''}: {_standing(agent)}"
    blocks = [Block(line + (f" · {inline(agent.status)}" if agent.status else ""), key=agent.who)]
    for held in agent.claims:
        hold = f"  - holds {_subject(held)} until {when(held.expires_at)} (claim {held.claim_id})"
        blocks.append(Block(hold + (f" · {inline(held.note)}" if held.note else ""), key=held.claim_id))
    return blocks


def _standing(agent: PresentAgent) -> str:
    activity = f"last active {when(agent.last_active)}" if agent.last_active else ""
    if not agent.session:
        return "waiting for messages" if agent.waiting else activity or "not seen lately"
    facts = [
        agent.state,
        activity if agent.state in ("away", "unreachable") else "",
        f"in {name(agent.folder)}" if agent.folder else "",
        f"branch {name(agent.branch)}" if agent.branch else "",
    ]
    return ", ".join(filter(None, facts))


def _subject(held: HeldClaim) -> str:
    parts = [f"task {name(held.task)}" if held.task else "", inline(", ".join(held.paths))]
    return f"{' and '.join(filter(None, parts))} in {name(held.room_id)}"
