from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.text import inline, name, when
from council_gateway.render.tools.claims import subject_of
from council_node.features.presence.model import PresentAgent
from council_node.features.presence.operations.listing import AgentsPresent, WhoIsHere, who_is_here
from council_node.features.sessions.operations import SessionClosed, end_session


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


def _agent_blocks(agent: PresentAgent) -> list[Block]:
    line = f"- **{name(agent.who)}**{' (you)' if agent.you and agent.session else ''}"
    line += f"{f' [{name(agent.node)}]' if agent.node else ''}: {_standing(agent)}"
    blocks = [Block(line + (f" · {inline(agent.status)}" if agent.status else ""), key=agent.who)]
    for held in agent.claims:
        hold = f"  - holds {subject_of(held)} until {when(held.expires_at)} (claim {held.short_id})"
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


@renders(end_session)
def _ended(closed: SessionClosed) -> Document:
    done = (
        f"Ended {name(closed.session)}. Its claims are free, and its unread mail has passed to its agent."
        if closed.session
        else "This call has no session, so nothing was ended."
    )
    return Document([done], closed.model_dump(include={"session"}))
