"""docs/tools.md"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from council_gateway.hub.parameters import COMMON
from council_gateway.render.parts import FOLD_OVER, FOLD_TO
from council_node.base import limits
from council_node.core.catalog import AnyOperation
from council_node.core.operation import ToolSet

from .annotations import Speller
from .markdown import codes, page, table
from .parameters import parameters

# For the tools in no set, which only `?tools=all` lists.
UNLISTED = "all"

INTRODUCTION = """
Each tool can be called over MCP at `/mcp`, as `POST /api/v1/<tool>` with its arguments as JSON, with
[`council call`](cli.md#council-call), and from [Python](client.md). MCP answers in text. The others
answer with the tool's typed result, which `/api/v1/openapi.json` describes.

A call that names a room works from any node, and answers as the room's owner would.

`/mcp?tools=core,cluster` picks the sets that an agent is shown, and `all` shows every tool. A tool that
is not shown can still be called by name. Instructions, guides and replies leave out advice that names a
tool which the agent was not shown.

`daily` is what `council connect` lists: the tools of a working day, in at most 30 tools and 16,000
characters. With it, `cluster_wide` is true by default in lists, searches and digests. `&cluster_wide=true`
does the same for any other set, and `&cluster_wide=false` undoes it. On a node with
[a home](cluster.md#a-home-node) it is the default of every caller.
"""

CONVENTIONS = f"""
## Shared parameters

| Name | Meaning |
|---|---|
| `request_id` | Text of your choice that makes a write safe to repeat: it is applied once, through any \
node, and remembered for 7 days. In one room, the same id with other arguments is an error. |
| `page` | Continues a reply that was cut. Repeat the call with the reply's `next_page`. |
| `cluster_wide` | Asks every node, merges the answers and labels each with its node. A node that does not \
answer is named in a Cluster Warning (`warnings` in JSON). Other nodes' private rooms are never included. \
A reply that covers one node of several says so (`only_node` in JSON). |

## Accepted input

| Kind | Forms |
|---|---|
| integer | `5` or `"5"` |
| boolean | `true`, `"true"` or `"True"` |
| list | an array, a comma string, or an array as JSON text |
| choice | in any case: `Decision` is `decision` |
| message id | whole, or its first 8 or more characters, with or without `#` |
| time | `2026-03-01`, `2026-03-01 14:30` or `2026-03-01T14:30:00+02:00`; UTC unless it has an offset. \
As `until`, a date includes the whole day. |
| not given | left out, `null` or `""`; for a number also `0`, except in `wait_seconds`, `wake_limit`, \
`max_depth` and `after` |

A value that cannot be understood is an error that names the parameter. So is an unknown parameter on a
write.

A message holds up to {limits.BODY_BYTES:,} bytes, an id or name {limits.NAME_BYTES}, and other text \
{limits.FIELD_BYTES:,}. A list holds up to {limits.LIST_ITEMS} items
and a request {limits.REQUEST_BYTES // 2**20} MiB. An MCP reply is cut at {limits.REPLY_BYTES:,} \
bytes of UTF-8, and then gives the call that continues it.
In the text of a room, a message over {FOLD_OVER:,} bytes is folded: it shows its first \
{FOLD_TO:,}, and the
`get_messages` call that gives it whole.
"""


class _InWords(Speller):
    list_of = "list of {}"
    map_of = "object of {} to {}"

    def spell(self, annotation: Any) -> str:
        return " or ".join(option for option in self.options(annotation) if option != "None")

    def plain(self, name: str) -> str:
        words = {"str": "text", "int": "integer", "float": "number", "bool": "boolean", "Any": "anything"}
        return words.get(name, name)

    def choice(self, values: Sequence[Any]) -> list[str]:
        return [codes(values)]

    def time(self, kind: type) -> list[str]:
        return ["time"]

    def model(self, model: type[BaseModel]) -> str:
        return f"object with {codes(field.alias or name for name, field in model.model_fields.items())}"


def render(tools: Sequence[AnyOperation]) -> str:
    sets = {name: [tool for tool in tools if name in _sets(tool)] for name in (*get_args(ToolSet), UNLISTED)}
    index = [
        (f"`{name}`", ", ".join(f"[`{tool.name}`](#{tool.name})" for tool in members))
        for name, members in sets.items()
        if members
    ]
    blocks = [INTRODUCTION, table(["Set", "Tools"], index), CONVENTIONS]
    for name, members in sets.items():
        if at_home := [tool for tool in members if _home(tool) == name]:
            blocks += [f"## The `{name}` set", *(block for tool in at_home for block in _section(tool))]
    return page("Tools", *blocks)


def _sets(tool: AnyOperation) -> tuple[str, ...]:
    return (tool.tool.sets if tool.tool else ()) or (UNLISTED,)


def _home(tool: AnyOperation) -> str:
    """`daily` and `core` are selections from the other sets."""
    return min(_sets(tool), key=lambda name: name in ("daily", "core"))


def _section(tool: AnyOperation) -> Iterator[str]:
    assert tool.tool
    fields = parameters(tool)
    yield f"### `{tool.name}`"
    yield tool.description
    yield table(
        ["Parameter", "Type", "Default", "Notes"],
        [
            (f"`{name}`", _InWords().spell(field.annotation), _default(field), field.description or "")
            for name, field in fields.items()
            if name not in COMMON
        ],
    )
    effect = "Writes, and may delete." if tool.tool.destructive else "Writes." if tool.writes else "Reads."
    shared = [name for name in COMMON if name in fields]
    yield f"{effect} Also takes {codes(shared)}." if shared else effect
    examples = [json.dumps(example, ensure_ascii=False) for example in tool.tool.examples]
    yield "\n".join(["```json", *examples, "```"]) if examples else ""


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "**required**"
    default = to_jsonable_python(field.get_default(call_default_factory=True))
    if default in (None, "", [], {}):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"
