"""One tool call, from raw arguments to the text of its reply."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from council_gateway.hub.coercion import unknown_parameters
from council_gateway.hub.hub import Hub
from council_gateway.render import tools
from council_gateway.render.advice import explained, warning_lines, writing_for
from council_gateway.render.document import (
    RENDERERS,
    Absence,
    Block,
    Document,
    Fitted,
    JsonDocument,
    Reminder,
    Rendered,
)
from council_gateway.render.paging import Position, cut_blocks, cut_json
from council_gateway.render.reach import absence, only_node
from council_gateway.render.reader import Reader
from council_gateway.render.text import (
    characters,
    inline,
    json_size,
    name,
    one_line_json,
    quoted,
    shortened,
    size,
)
from council_node.app import catalog
from council_node.base import limits
from council_node.base.errors import HubError
from council_node.base.model import Model, field_of
from council_node.core.arguments import Paged, Survey
from council_node.core.catalog import AnyOperation, modules_in

# In bytes, like the others. Longer arguments are not repeated in the call that continues a reply.
REPEATED_ARGUMENTS = 3000
# Kept free for the line that says that a reply was cut, and for what the footer gains.
CLOSING = 700
NOTICE_BYTES = 400


class Reply(NamedTuple):
    text: str
    is_error: bool = False


@cache
def renderers() -> Mapping[str, Callable[[Any, Any], Rendered]]:
    list(modules_in(tools))
    return RENDERERS


async def reply_to(hub: Hub, tool_name: str, given: Mapping[str, Any], reader: Reader) -> Reply:
    try:
        with hub.noting_refusal():
            tool = catalog().find_tool(tool_name)
        reader, start = reader.calling(tool), Position()
        if issubclass(tool.arguments, Paged) and isinstance(page := given.get("page"), str):
            with hub.noting_refusal(tool.name):
                start = Position.parse(page)
            given = {**given, "page": start.result_page}
        args, result = await hub.call(tool, given, reader.caller)
    except HubError as error:
        with writing_for(reader):
            return Reply(_error_text(error), is_error=True)
    with writing_for(reader):
        document = renderers()[tool.name](result, args)
        if isinstance(document, JsonDocument):
            return Reply(_json_text(document, tool, given, result, start))
        if isinstance(document, str):
            document = Document([document])
        notices = _notices(tool, given, result)
        if isinstance(document, Fitted):
            notices = _fewer(notices, document.characters // 5)
            document = document.fit(document.characters - characters(f"{notices}\n\n"))
        return Reply(_text(document, _blocks(document, result, reader), notices, tool, given, result, start))


def _error_text(error: HubError) -> str:
    """An error's `text` field holds what a user wrote, for the caller to see."""
    text = f"Error: {inline(explained(error.message))}"
    if written := error.fields.get("text"):
        text += f"\n\n{quoted(written)}"
    return shortened(text, limits.REPLY_BYTES)


def _blocks(document: Document, result: Model, reader: Reader) -> list[Block]:
    gaps = field_of(result, "warnings"), field_of(result, "failures")
    blocks = []
    for it in document.blocks:
        if isinstance(it, Reminder):
            it = it.text if reader.reminders.is_due(reader.caller, it) else ""
        elif isinstance(it, Absence):
            it = absence(it, *gaps)
        if it:
            blocks.append(Block(it) if isinstance(it, str) else it)
    return blocks + [
        Block(f"- {name(failed.item)}: Error: {inline(explained(failed.message))}")
        for failed in field_of(result, "failures", ())
    ]


def _text(
    document: Document,
    blocks: list[Block],
    notices: str,
    tool: AnyOperation,
    given: Mapping[str, Any],
    result: Model,
    start: Position,
) -> str:
    repeated = _repeatable(given) if issubclass(tool.arguments, Paged) else None
    reserved = CLOSING + size(notices) + json_size([document.footer, document.cursors, repeated])
    cut = cut_blocks(blocks, start, limits.REPLY_BYTES - reserved)

    footer = {**document.footer, **({} if cut.rest else document.cursors)}
    facts: dict[str, Any] = {}
    counts: Counter[str] = Counter()
    for block in cut.shown:
        facts |= block.facts
        if block.counts:
            counts.update(block.counts)
    footer |= {key: value for key, value in facts.items() if value is not None} | counts
    if owner := field_of(result, "owner_node"):
        footer["owner_node"] = owner
    parts = [cut.text, notices]
    if next_page := _next_page(cut.rest, result):
        if issubclass(tool.arguments, Paged):
            footer["next_page"] = next_page
            parts.append(_how_to_continue(tool, repeated, next_page))
        else:
            rest = "All of it was done, but the report is" if tool.writes else "The rest is"
            parts.append(f"{rest} too long to show. /api/v1/{tool.name} has no such limit.")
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
    data, rest = cut_json(document, start, limits.REPLY_BYTES - CLOSING - json_size(repeated))
    if next_page := _next_page(rest, result):
        data["next_page"] = next_page
        if repeated is not None:
            data["next_call"] = {"tool": tool.name, "arguments": {**repeated, "page": next_page}}
    return one_line_json(data)


def _next_page(rest: Position | None, result: Model) -> str | None:
    return field_of(result, "next_page") if rest is None else str(rest)


def _repeatable(given: Mapping[str, Any]) -> dict[str, Any] | None:
    arguments = {key: value for key, value in given.items() if key != "page"}
    return arguments if json_size(arguments) <= REPEATED_ARGUMENTS else None


def _how_to_continue(tool: AnyOperation, arguments: dict[str, Any] | None, page: str) -> str:
    if arguments is None:
        return f'There is more. Call {tool.name} again with the same arguments and "page": "{page}"'
    return f"There is more. Continue with: {tool.name} {one_line_json({**arguments, 'page': page})}"


def _notices(tool: AnyOperation, given: Mapping[str, Any], result: Model) -> str:
    warnings = warning_lines(field_of(result, "warnings", []), NOTICE_BYTES)
    lines = [f"**Cluster Warning:** {warning}" for warning in warnings]
    if node := field_of(result, "only_node"):
        lines.append(only_node(node, can_widen=issubclass(tool.arguments, Survey)))
    for unknown, nearest in unknown_parameters(tool.arguments, given).items():
        lines.append(f"Ignored {name(unknown)}, which is not a parameter. {nearest}")
    return "\n".join(lines)


def _fewer(notices: str, most: int) -> str:
    """The first lines that fit in so many characters, and a count of the others."""
    lines = notices.split("\n")
    for kept in reversed(range(len(lines))):
        if characters(notices) <= most:
            break
        notices = "\n".join(
            [*lines[:kept], f"**Cluster Warning:** and {len(lines) - kept} more, left out for room."]
        )
    return notices
