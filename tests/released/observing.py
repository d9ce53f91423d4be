"""What a running node offers, seen from outside, in the form of `offered.toml`."""

import json
import re
import subprocess
import sys
from pathlib import Path

SETS = ("core", "hub", "team", "cluster", "huddle", "debate", "context", "all")
ROOM = "sample"
PAGES = (
    *("/", "/search", "/notebook", "/skills", "/archives", "/matters", "/graph", "/status", "/settings"),
    *("/rooms/ROOM", "/rooms/ROOM/export", "/m/MESSAGE"),
    *("/health", "/ready", "/metrics", "/api/v1/openapi.json", "/api/v1/events"),
)


def observe(node, project):
    """`node` is new, has `rate_limit=0` and `failed_key_limit=1`, and runs the code in the folder `project`."""
    node.call("create_room", id=ROOM)
    message = node.call("post_to_room", room_id=ROOM, author="ada", message="Hello, @bo")["message_id"]
    script = Path(__file__).with_name("from_python.py")
    python = json.loads(subprocess.check_output([sys.executable, script], env=node.env, timeout=200))
    api = node.http.get("/api/v1/openapi.json").json()
    schemas = api["components"]["schemas"]
    tools = _tools(node, api, python["clients"])
    sync, awaited = python["clients"]
    return {
        "names": {
            "routes": [page for page in PAGES if _answers(node, page, message)],
            "resources": [it["uri"] for it in _mcp(node, "resources/list")["resources"]]
            + [it["uriTemplate"] for it in _mcp(node, "resources/templates/list")["resourceTemplates"]],
            "settings": _settings(project),
            "client": python["exports"],
        },
        "client": {"CouncilError": python["error"]}
        | {
            name: [it for it in sync[name] if it in awaited.get(name, ())]
            for name in ("Client", "call", "events", "pages")
            if name in sync
        },
        "commands": {command: _flags(text) for command, text in python["helps"].items()},
        "json": {
            "/health": _keys(node.http.get("/health").json()),
            "/api/v1/events": _fields(schemas["FeedEvent"], schemas),
            "council doctor": _keys(json.loads(node.cli("doctor", "--json").stdout)),
            "council drain": list(json.loads(node.cli("drain", "--json").stdout or "{}")),
        },
        "mcp_json": _json_in_mcp_replies(node),
        "errors": dict(_errors(node)),
        "metrics": _metrics(node),
        "tools": tools,
        "shapes": {name: _fields(schema, schemas) for name, schema in schemas.items()},
    }


def _mcp(node, method, path="/mcp"):
    return node.http.post(path, json={"jsonrpc": "2.0", "id": 1, "method": method}).json().get("result", {})


def _tools(node, api, clients):
    """A parameter counts only if REST, MCP and both clients take it."""
    schemas = api["components"]["schemas"]
    shown = {
        name: {tool["name"]: tool for tool in _mcp(node, "tools/list", f"/mcp?tools={name}").get("tools", ())}
        for name in SETS
    }
    tools = {}
    for name, tool in shown["all"].items():
        route = api["paths"].get(f"/api/v1/{name}", {}).get("post")
        if not route or not all(name in client for client in clients):
            continue
        takes = route["requestBody"]["content"]["application/json"]["schema"]
        gives = route["responses"]["200"]["content"]["application/json"]["schema"]
        signatures = [{it.rstrip("_"): kind for it, kind in client[name].items()} for client in clients]
        everywhere = set(tool["inputSchema"]["properties"]).intersection(*signatures)
        tools[name] = {
            "sets": [it for it in SETS if name in shown[it] and it != "all"],
            "parameters": [it for it in _fields(takes, schemas) if it.partition("=")[0] in everywhere],
            "required": takes.get("required", []),
            "positional": [it for it in signatures[0] if all(one.get(it) for one in signatures)],
            "result": _fields(schemas[gives["$ref"].rpartition("/")[2]], schemas),
        }
    return tools


def _fields(schema, schemas):
    """Each property as `name`, `name:Shape`, or `name=a|b` with its choices or its own few keys."""
    fields = []
    for name, described in schema.get("properties", {}).items():
        parts = list(_parts(described))
        shapes = [it["$ref"].rpartition("/")[2] for it in parts if "$ref" in it]
        parts += [schemas[it] for it in shapes if "properties" not in schemas[it]]
        shapes = [it for it in shapes if "properties" in schemas[it]]
        inner = [str(value) for it in parts for value in (*it.get("enum", ()), *it.get("properties", ()))]
        fields.append(name + (f":{'|'.join(shapes)}" if shapes else f"={'|'.join(inner)}" if inner else ""))
    return fields


def _parts(schema):
    yield schema
    for it in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(it, dict):
            yield from _parts(it)


def _keys(data):
    """The keys of an object, or of the first in a list, as `_fields` gives them."""

    def first(value):
        value = value[0] if isinstance(value, list) and value else value
        return value if isinstance(value, dict) else {}

    return [key + (f"={'|'.join(first(it))}" if first(it) else "") for key, it in first(data).items()]


def _answers(node, page, message):
    path = page.replace("ROOM", ROOM).replace("MESSAGE", message)
    with node.http.stream("GET", path, follow_redirects=True) as response:
        return response.is_success


def _settings(project):
    """That page is generated from the settings themselves, and a test keeps it current."""
    rows = re.findall(r"^\| (`COUNCIL_.*?) \|", (project / "docs" / "settings.md").read_text(), re.MULTILINE)
    return re.findall(r"`(\w+)`", " ".join(rows))


def _flags(text):
    """The flags in a command's help, and `<1>`, `<2>` for the places of its arguments."""
    arguments = text.partition("\nArguments:\n")[2].partition("\n\n")[0]
    places = [f"<{n}>" for n, _ in enumerate(re.findall(r"^  \S", arguments, re.MULTILINE), 1)]
    options = re.findall(r"^  (-.*?)(?:  |$)", text.partition("\nOptions:\n")[2], re.MULTILINE)
    flags = re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", " ".join(options))
    return places + [it for it in flags if it not in ("-h", "--help")]


def _json_in_mcp_replies(node):
    """MCP answers in text, but some replies are JSON, or end in it."""
    found = {}

    def say(tool, **arguments):
        reply = node.say(tool, **arguments)
        data = reply.footer or (json.loads(reply.text) if reply.text.startswith(("{", "[")) else {})
        found[tool] = _keys(data)
        return data

    say("post_to_room", room_id=ROOM, author="ada", message="Once more, @bo")
    say("get_digest", since="2020-01-01")
    say("check_inbox", author="bo")
    say("claim", room_id=ROOM, author="bo", task="docs")
    debate = say("start_debate", question="Which queue?", participants=["ada", "bo"], chair="cy")
    say("next_turn", author="ada", room_id=debate.get("room_id"))
    huddle = say("huddle_create", purpose="Review", orchestrator={"id": "lead"}, seats=[{"id": "critic"}])
    at = {"huddleId": huddle.get("huddleId")}
    say("huddle_add_seat", id="scribe", **at)
    say("huddle_post", body="Begin.", **at)
    for tool in ("huddle_read", "huddle_who_else"):
        say(tool, **at)
    say("huddle_list")
    say("huddle_revoke_key", seatId="scribe", **at)
    say("huddle_close", **at)
    return found


def _errors(node):
    """Each code that one node can be made to give, with its status and fields."""
    reader = node.with_key(node.call("add_key", name="reader", read_only=True)["key"])
    stranger = node.with_key("not-a-key")
    post = {"room_id": ROOM, "author": "ada", "request_id": "once"}
    node.call("post_to_room", message="First", **post)
    for caller, tool, arguments in (
        (node, "post_to_room", {}),
        (node, "post_to_room", post | {"message": "Second"}),
        (node, "post_to_room", post | {"message": "x" * 2**21}),
        (node, "no_such_tool", {}),
        (node, "read_room", {"room_id": "no-such-room"}),
        (node, "get_links", {"message_id": "00000000"}),
        (node, "read_archive", {"room_id": ROOM}),
        (reader, "create_room", {"id": "another"}),
        (stranger, "list_rooms", {}),
        (stranger, "list_rooms", {}),
    ):
        refused = caller.refusal(tool, **arguments)
        yield (
            refused.code,
            [str(refused.status), *(it for it in refused.error if it not in ("code", "message"))],
        )


def _metrics(node):
    text = node.http.get("/metrics").text
    return {
        name: sorted(
            set(re.findall(r'(\w+)="', " ".join(re.findall(rf"^{name}\w*{{.*", text, re.MULTILINE))))
        )
        for name in re.findall(r"^# TYPE (council_\w+)", text, re.MULTILINE)
    }


def strings_in_source(project):
    """For the names that only a fault or a rare event would show."""
    files = [path for package in project.glob("*/council_*") for path in package.rglob("*.py")]
    assert files, "The packages have moved: say here where they are."
    return {word for path in files for word in re.findall(r'"([\w.]+)"', path.read_text())}
