"""Matters, and the archived conversations that they draw on."""

from functools import partial

from starlette.responses import Response

from council_gateway.api.dashboard.pages.search import highlighted
from council_gateway.api.dashboard.visit import Visit, page
from council_node.base.errors import InvalidArgument
from council_node.core.visibility import Sight
from council_node.features.conversations.operations.read import read_conversation
from council_node.features.matters.operations.conversations import list_conversations
from council_node.features.matters.operations.manage import continue_matter, list_matters
from council_node.features.matters.operations.notes import read_discussion
from council_node.features.matters.operations.record import read_record
from council_node.features.matters.operations.search import search_context
from council_node.features.search.query import Query

HITS, RECORD_LENGTH = 30, 50_000


@page("/matters")
async def matters(visit: Visit) -> Response:
    if words := visit.query.get("matter", "").strip():
        brief = await visit.call(continue_matter, query=words, **visit.given(["part", "offset"]))
        status = 200 if brief.matter or brief.candidates else 404
        return await visit.render("matters/matter.html", status, brief=brief)
    archive = None
    if Sight(visit.caller).sees_whole_node:
        archive = await visit.call(list_conversations, page=visit.query.get("older"))
    return await visit.render("matters/index.html", listed=await visit.call(list_matters), archive=archive)


@page("/matters/notes")
async def notes(visit: Visit) -> Response:
    asked = {name: visit.query.get(name) for name in ("matter", "after")}
    return await visit.render("matters/notes.html", discussion=await visit.call(read_discussion, **asked))


@page("/matters/conversation")
async def conversation(visit: Visit) -> Response:
    only = "dialogue" if visit.query.get("only") == "dialogue" else None
    place = {name: visit.query.get(name) for name in ("around", "page")}
    reading = await visit.call(read_conversation, conversation=visit.query.get("id"), tools=not only, **place)
    return await visit.render("matters/conversation.html", reading=reading, only=only)


@page("/matters/record")
async def record(visit: Visit) -> Response:
    asked = {"record": visit.query.get("id"), "page": visit.query.get("page"), "length": RECORD_LENGTH}
    return await visit.render("matters/record.html", reading=await visit.call(read_record, **asked))


@page("/matters/search")
async def search(visit: Visit) -> Response:
    words, matter = visit.query.get("q", "").strip(), visit.query.get("matter")
    # A problem is shown under the form, which keeps what was typed.
    show = partial(visit.render, "matters/search.html", words=words, matter=matter, found=None)
    try:
        query = Query.parse(words)
        asked = {"query": words, "matter": matter, "page": visit.query.get("page")}
        found = await visit.call(search_context, cluster_wide=True, limit=HITS, **asked)
    except InvalidArgument as error:
        return await show(error.status, problem=error.message)
    return await show(found=found, highlighted=partial(highlighted, query))
