import asyncio

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.features.linter.flags import ADVICE
from council_node.features.overview.operations.news import SHOWN, get_news
from council_node.features.presence.operations.listing import who_is_here

AGENTS_SHOWN = 30


@page("/")
async def home(visit: Visit) -> Response:
    # Neither call speaks in the visitor's name, so looking does not put them among the agents.
    news, present = await asyncio.gather(visit.call(get_news, reader=visit.person), visit.call(who_is_here))
    # A node that did not answer may hold everything, and a limited key sees only a part.
    is_new = not (news.latest or news.warnings or visit.caller.is_limited)
    agents = sorted(present.agents, key=lambda agent: not (agent.claims or agent.waiting or agent.session))[
        :AGENTS_SHOWN
    ]
    return await visit.render(
        "home.html",
        news=news,
        most_mentions=SHOWN,
        advice=ADVICE,
        agents=sorted(agents, key=lambda agent: agent.who.casefold()),
        more_agents=present.total - len(agents),
        is_new=is_new,
        first_agent=visit.hub.first_agent.expect() if is_new else None,
        mcp_url=f"{visit.request.base_url}mcp",
    )
