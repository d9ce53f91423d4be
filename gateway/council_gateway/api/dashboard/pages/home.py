import asyncio

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.features.linter.flags import ADVICE
from council_node.features.needs.operations import list_needs
from council_node.features.overview.operations.news import get_news
from council_node.features.presence.model import PresentAgent
from council_node.features.presence.operations.listing import who_is_here
from council_node.features.tasks.model import short
from council_node.features.tasks.operations.listing import list_tasks

AGENTS_SHOWN = 12
NEEDS_SHOWN = 30
BLOCKED_SHOWN = 5


@page("/")
async def home(visit: Visit) -> Response:
    # No call speaks in the visitor's name, so looking does not put them among the agents.
    needs, news, present, blocked, own = await asyncio.gather(
        visit.call(list_needs),
        visit.call(get_news, reader=visit.person),
        visit.call(who_is_here),
        visit.call(list_tasks, state="blocked", limit=BLOCKED_SHOWN, with_titles=True),
        visit.call(list_tasks, state="ready", assignee=visit.person),
    )
    # A node that did not answer may hold everything, and a limited key sees only a part.
    is_new = not (
        needs.items or news.latest or news.warnings or blocked.counts.open or visit.caller.is_limited
    )
    # Assigning a task mentions its assignee, and the two count as one.
    unmentioned = [task for task in own.tasks if not any(short(task.id) in it.text for it in needs.items)]
    working = [it for it in present.agents if _is_working(it)]
    others = [it for it in present.agents if it.node and not _is_working(it)]
    shown = _by_name(working[:AGENTS_SHOWN]), _by_name(others[:AGENTS_SHOWN])
    return await visit.render(
        "home.html",
        news=news,
        needs=needs,
        most_needs=len(needs.items) if "all-needs" in visit.query else NEEDS_SHOWN,
        only_news=[it.id for it in needs.items if it.kind in ("mention", "reply")],
        advice=ADVICE,
        blocked=blocked,
        own=own,
        waiting=len(needs.items) + len(unmentioned),
        holders={claim.task: claim.who for agent in working for claim in agent.claims},
        working=shown[0],
        working_total=len(working),
        others=shown[1],
        more_agents=present.total - sum(map(len, shown)),
        is_new=is_new,
        first_agent=visit.hub.first_agent.expect() if is_new else None,
        mcp_url=f"{visit.request.base_url}mcp",
    )


def _is_working(agent: PresentAgent) -> bool:
    return bool(agent.claims or agent.status or (agent.session and agent.state == "working"))


def _by_name(agents: list[PresentAgent]) -> list[PresentAgent]:
    """An order that no post changes."""
    return sorted(agents, key=lambda agent: agent.who.casefold())
