from typing import get_args

from markupsafe import Markup
from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.base.errors import HubError, Unauthenticated
from council_node.features.search.operations import search_messages
from council_node.features.search.query import Query, matches
from council_node.rooms.messages.model import TypeFilter

FILTERS = ("room_id", "project", "author", "message_type", "since", "until")
FIRST_HITS, MOST_HITS = 30, 100


@page("/search")
async def search(visit: Visit) -> Response:
    words = visit.query.get("q", "").strip()
    filters = visit.given(FILTERS)
    by_meaning = visit.query.get("by") == "meaning"
    limit = MOST_HITS if "more" in visit.query else FIRST_HITS
    found, problem, status, query = None, None, 200, Query(())
    if words or filters.keys() - {"since", "until"}:
        try:
            query = Query.parse(words)
            found = await visit.call(
                search_messages, query=words, semantic=by_meaning, cluster_wide=True, limit=limit, **filters
            )
        except Unauthenticated:
            raise
        except HubError as error:
            # Shown under the form, which keeps what was typed.
            problem, status = error.message, error.status
    elif filters:
        problem = "Dates alone are not enough. Add a word, or a room, project, author or type."
    return await visit.render(
        "search.html",
        status,
        words=words,
        filters=filters,
        by_meaning=by_meaning,
        types=get_args(TypeFilter),
        found=found,
        problem=problem,
        limit=limit,
        can_show_more=limit < MOST_HITS,
        highlighted=lambda text: highlighted(query, text),
    )


def highlighted(query: Query, text: str) -> Markup:
    pieces, done = [], 0
    for start, end in matches(query, text):
        pieces += [text[done:start], Markup("<mark>{}</mark>").format(text[start:end])]
        done = end
    return Markup().join([*pieces, text[done:]])
