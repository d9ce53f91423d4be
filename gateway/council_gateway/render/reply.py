"""One tool call, from raw arguments to the text of its reply."""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from council_gateway.hub.coercion import unknown_parameters
from council_gateway.hub.hub import Hub
from council_gateway.render import tools
from council_gateway.render.absence import absence
from council_gateway.render.document import RENDERERS, Absence, Block, Document, JsonDocument, Renderer
from council_gateway.render.paging import Position, cut_blocks, cut_json
from council_gateway.render.text import inline, name, one_line_json, quoted
from council_node.app import catalog
from council_node.base import limits
from council_node.base.errors import HubError
from council_node.base.model import Model, field_of
from council_node.core.arguments import Paged
from council_node.core.caller import Caller
from council_node.core.catalog import AnyOperation, modules_in
from council_node.rooms.messages.model import clip

# Longer arguments than this are not repeated in the call that continues a reply.
REPEATED_ARGUMENTS = 3000
# Kept free for the line that says that a reply was cut, and for what the footer gains.
CLOSING = 700
NOTICES_SHOWN, NOTICE_LENGTH = 12, 400


class Reply(NamedTuple):
    text: str
    is_error: bool = False


@cache
def renderers() -> Mapping[str, Renderer[Any, Any]]:
    list(modules_in(tools))
    return RENDERERS


async def reply_to(hub: Hub, tool_name: str, given: Mapping[str, Any], caller: Caller) -> Reply:
    try:
        with hub.noting_refusal():
            tool = catalog().find_tool(tool_name)
        start = Position()
        if issubclass(tool.arguments, Paged) and isinstance(page := given.get("page"), str):
            with hub.noting_refusal(tool.name):
                start = Position.parse(page)
            given = {**given, "page": start.result_page}
        args, result = await hub.call(tool, given, caller)
    except HubError as error:
        return Reply(error_text(error), is_error=True)
    document = renderers()[tool.name](result, args)
    if isinstance(document, JsonDocument):
        return Reply(_json_text(document, tool, given, result, start))
    return Reply(
        _text(Document([document]) if isinstance(document, str) else document, tool, given, result, start)
    )


def error_text(error: HubError) -> str:
    """An error's `text` field holds what a user wrote, for the caller to see."""
    text = f"Error: {inline(error.message)}"
    if written := error.fields.get("text"):
        text += f"\n\n{quoted(written)}"
    return clip(text, limits.REPLY_CHARACTERS - 3)


def _text(
    document: Document, tool: AnyOperation, given: Mapping[str, Any], result: Model, start: Position
) -> str:
    gaps = field_of(result, "warnings"), field_of(result, "failures")
    said = (absence(it, *gaps) if isinstance(it, Absence) else it for it in document.blocks if it)
    blocks = [Block(block) if isinstance(block, str) else block for block in said]
    blocks += [
        Block(f"- {name(failed.item)}: Error: {inline(failed.message)}")
        for failed in field_of(result, "failures", ())
    ]
    notices = _notices(tool, given, result)
    repeated = _repeatable(given) if issubclass(tool.arguments, Paged) else None
    reserved = CLOSING + len(notices) + len(one_line_json([document.footer, repeated]))
    cut = cut_blocks(blocks, start, limits.REPLY_CHARACTERS - reserved)

    footer = dict(document.footer)
    counts: Counter[str] = Counter()
    for block in cut.shown:
        footer |= block.facts
        if block.counts:
            counts.update(block.counts)
    footer |= counts
    if owner := field_of(result, "owner_node"):
        footer["owner_node"] = owner
    parts = [cut.text, notices]
    if next_page := _next_page(cut.rest, result):
        if issubclass(tool.arguments, Paged):
            footer["next_page"] = next_page
            parts.append(_how_to_continue(tool, repeated, next_page))
        else:
            parts.append(
                f"All of it was done, but the report is too long to show. /api/v1/{tool.name} has no such limit."
            )
    if footer:
        parts.append(f"```json\n{one_line_json(footer)}\n```")
    return "\n\n".join(filter(None, parts))


def _json_text(
    document: JsonDocument,
    tool: AnyOperation,
    given: Mapping[str, Any],
    result: Model,
    start: Position,
) -> str:
    repeated = _repeatable(given)
    data, rest = cut_json(document, start, limits.REPLY_CHARACTERS - CLOSING - len(one_line_json(repeated)))
    if next_page := _next_page(rest, result):
        data["next_page"] = next_page
        if repeated is not None:
            data["next_call"] = {"tool": tool.name, "arguments": {**repeated, "page": next_page}}
    return one_line_json(data)


def _next_page(rest: Position | None, result: Model) -> str | None:
    return field_of(result, "next_page") if rest is None else str(rest)


def _repeatable(given: Mapping[str, Any]) -> dict[str, Any] | None:
    arguments = {key: value for key, value in given.items() if key != "page"}
    return arguments if len(one_line_json(arguments)) <= REPEATED_ARGUMENTS else None


def _how_to_continue(tool: AnyOperation, arguments: dict[str, Any] | None, page: str) -> str:
    if arguments is None:
        return f'There is more. Call {tool.name} again with the same arguments and "page": "{page}"'
    return f"There is more. Continue with: {tool.name} {one_line_json({**arguments, 'page': page})}"


def _notices(tool: AnyOperation, given: Mapping[str, Any], result: Model) -> str:
    warnings: list[str] = field_of(result, "warnings", [])
    lines = [
        f"**Cluster Warning:** {clip(inline(warning), NOTICE_LENGTH)}" for warning in warnings[:NOTICES_SHOWN]
    ]
    if len(warnings) > NOTICES_SHOWN:
        lines.append(f"**Cluster Warning:** and {len(warnings) - NOTICES_SHOWN} more. See cluster_status.")
    for unknown, advice in unknown_parameters(tool.arguments, given).items():
        lines.append(f"Ignored {name(unknown)}, which is not a parameter. {advice}")
    return "\n".join(lines)
