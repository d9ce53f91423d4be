from typing import Any, get_args

from markupsafe import Markup
from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.base.errors import HubError, Unauthenticated
from council_node.core.batches import page_number
from council_node.features.search.model import Hit
from council_node.features.search.operations import HITS_AT_ONCE, MOST_HITS, Found, search_messages
from council_node.features.search.query import Query, matches
from council_node.rooms.messages.model import TypeFilter

FILTERS = ("room_id", "project", "author", "message_type", "since", "until")
FIRST_HITS = 30


@page("/search")
async def search(visit: Visit) -> Response:
    words = visit.query.get("q", "").strip()
    filters = visit.given(FILTERS)
    by_meaning = visit.query.get("by") == "meaning"
    # The address says how many are shown, so that going back finds them all again.
    limit = min(page_number(visit.query.get("hits")) or FIRST_HITS, MOST_HITS)
    found, problem, status, query = None, None, 200, Query(())
    if words or filters.keys() - {"since", "until"}:
        try:
            query = Query.parse(words)
            found = await _best(visit, limit, query=words, semantic=by_meaning, **filters)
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
        more=(limit // HITS_AT_ONCE + 1) * HITS_AT_ONCE if limit < MOST_HITS else None,
        full=found and len(found.hits) >= limit,
        highlighted=lambda text: highlighted(query, text),
    )


async def _best(visit: Visit, limit: int, **asked: Any) -> Found:
    hits: dict[str, Hit] = {}
    for offset in range(0, MOST_HITS, HITS_AT_ONCE):
        found = await visit.call(
            search_messages, cluster_wide=True, offset=offset, limit=min(limit, HITS_AT_ONCE), **asked
        )
        # A post between two calls makes the second repeat a hit.
        hits |= {hit.id: hit for hit in found.hits}
        if len(found.hits) < HITS_AT_ONCE or len(hits) >= limit:
            break
    return found.model_copy(update={"hits": list(hits.values())[:limit]})


def highlighted(query: Query, text: str) -> Markup:
    pieces, done = [], 0
    for start, end in matches(query, text):
        pieces += [text[done:start], Markup("<mark>{}</mark>").format(text[start:end])]
        done = end
    return Markup().join([*pieces, text[done:]])
