import asyncio

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.features.linter.flags import ADVICE
from council_node.features.needs.operations import list_needs
from council_node.features.overview.operations.news import get_news
from council_node.features.presence.operations.listing import who_is_here

AGENTS_SHOWN = 30
NEEDS_SHOWN = 30


@page("/")
async def home(visit: Visit) -> Response:
    # No call speaks in the visitor's name, so looking does not put them among the agents.
    needs, news, present = await asyncio.gather(
        visit.call(list_needs), visit.call(get_news, reader=visit.person), visit.call(who_is_here)
    )
    # A node that did not answer may hold everything, and a limited key sees only a part.
    is_new = not (needs.items or news.latest or news.warnings or visit.caller.is_limited)
    agents = sorted(present.agents, key=lambda agent: not (agent.claims or agent.waiting or agent.session))[
        :AGENTS_SHOWN
    ]
    return await visit.render(
        "home.html",
        news=news,
        needs=needs,
        most_needs=NEEDS_SHOWN,
        only_news=[it.id for it in needs.items if it.kind in ("mention", "reply")],
        advice=ADVICE,
        agents=sorted(agents, key=lambda agent: agent.who.casefold()),
        more_agents=present.total - len(agents),
        is_new=is_new,
        first_agent=visit.hub.first_agent.expect() if is_new else None,
        mcp_url=f"{visit.request.base_url}mcp",
    )
