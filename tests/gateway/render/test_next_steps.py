"""Every sentence that can reach a terminal or a page is read from the source, and must name no tool or parameter."""

import ast
import re
from functools import cache

import pytest
import typer

from council_gateway.cli.app import build_app
from council_gateway.render.advice import tools_named
from council_gateway.render.next_steps import QUOTATION, STEPS, next_step_for
from council_node.app import catalog
from council_node.base.errors import HubError
from council_node.core.caller import ANONYMOUS, Access, Caller
from tests.support import released
from tests.support.requirements import ROOT

GATEWAY = "gateway/council_gateway"
SPEAKERS = ["node", "cluster", "gateway"]
# Files whose sentences are no errors or warnings, or are said only to agents.
NOT_FOR_PEOPLE = re.compile(
    r"/(briefing|brief/changes|notices|guides/.*|inbox/cursor|cli/(stdio|hooks|connect|demo)/.*|render/.*|mcp/.*)\.py$"
)
# Calls whose strings describe a tool, or go to a log.
NOT_SAID = {
    "Field",
    "Option",
    "tool",
    "TypeError",
    "compile",
    "debug",
    "info",
    "warning",
    "exception",
    "record",
    "_as_audited",
}
NOT_PROSE = re.compile(
    r"\b(SELECT|WHERE|INSERT|UPDATE|DELETE|JOIN|AND|OR|ORDER|IS|AS|IN|BY|PRAGMA)\b| [=<>?]|\w\.\w+,|\n|^<"
)


def sentences(node):
    """The strings of some code, with a stand-in for each value."""
    match node:
        case ast.Expr(value=ast.Constant()):
            pass
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in NOT_SAID:
            pass
        case ast.Constant(value=str(text)):
            yield text
        case ast.JoinedStr(values=parts):
            yield "".join(map(_filled, parts))
            for part in parts:
                if isinstance(part, ast.FormattedValue):
                    yield from sentences(part.value)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from sentences(child)


def _filled(part):
    return part.value if isinstance(part, ast.Constant) else "'X'" if part.conversion == ord("r") else "X"


@cache
def parameters():
    names = {name for tool in catalog().tools.values() for name in tool.arguments.model_fields}
    return {name for name in names if not name.isalpha() or not name.islower()} | {"next_page", "next_after"}


def agents_words(text):
    bare = re.sub(r"`council [^`]*`", "", re.sub(QUOTATION, "''", text))
    names = set(re.findall(r"(?<![\w/.-])\w+", bare))
    written_as_such = re.findall(r"\bParameter\b|\b[a-z_]+=(?:true|false|'')|\b[Pp]ass `?[a-z]+`?[,.]", bare)
    return sorted({*tools_named(bare), *(names & parameters()), *written_as_such})


@cache
def called_for_people():
    """The tools that a command or a page names."""
    folders = [ROOT / GATEWAY / "cli", ROOT / GATEWAY / "api/dashboard"]
    files = [it for folder in folders for it in folder.rglob("*") if it.suffix in (".py", ".js", ".html")]
    return catalog().tools.keys() & set(re.findall(r"\w+", " ".join(it.read_text() for it in files)))


def said_in(root):
    """Each sentence that may reach a person, with its file."""
    for path in sorted(it for folder in SPEAKERS for it in (root / folder).rglob("*.py")):
        if NOT_FOR_PEOPLE.search(str(path)) or path.name in ("models.py", "tools.py"):
            continue
        tree = ast.parse(path.read_text())
        declared = catalog().tools.keys() & {getattr(it, "name", None) for it in tree.body}
        # Huddle's tools are for its agents alone, until a command or a page calls one.
        if "huddles" in path.parts and declared and not declared & called_for_people():
            continue
        for text in sentences(tree):
            if re.search(r"[A-Za-z,] [a-zX']", text) and not NOT_PROSE.search(text):
                yield str(path.relative_to(root)), text


@cache
def said_now():
    return list(said_in(ROOT))


def left_for_agents(said):
    return [
        f"{file}: {text!r} names {words}"
        for file, text in said
        if (words := agents_words(f"{next_step_for('terminal', text)} {next_step_for('page', text)}"))
    ]


def test_nothing_said_to_a_person_names_a_tool_or_a_parameter():
    assert len(said_now()) > 500
    missing = left_for_agents(said_now())
    assert not missing, "Add a phrase to render/next_steps.toml for:\n" + "\n".join(missing)


@pytest.mark.slow
def test_the_same_holds_for_a_peer_of_the_last_release_and_no_row_is_idle():
    said = [(file, text) for file, text in said_in(released.checkout()) if not file.startswith("gateway")]
    assert len(said) > 300
    assert left_for_agents(said) == []
    everything = "\n".join(text for _, text in said + said_now())
    idle = [
        it.agent for it in STEPS if not all(part in everything for part in re.split(r"\{\}|\.\.\.", it.agent))
    ]
    assert [it for it in idle if not it.startswith("Parameter")] == []


@pytest.mark.parametrize(
    "code",
    [
        'raise NotFound(f"No {thing!r}. See list_rooms.")',
        'advice = "Give it " "a room_id." if lost else ""',
        'ctx.warn("Some are left out. Try verbose=true.")',
        'raise Conflict("It is free. Use claim first.")',
    ],
)
def test_a_new_error_is_noticed(code):
    assert left_for_agents(("new.py", text) for text in sentences(ast.parse(code)))


def test_a_refusal_names_no_tool():
    for caller in ANONYMOUS, Caller(role="agent", name="ada", read_only=True):
        for access in Access.WRITE, Access.MANAGE:
            with pytest.raises(HubError) as refused:
                caller.require(access, "signal_status")
            assert next_step_for("page", refused.value.message).startswith("This ")


def test_the_commands_and_labels_that_are_named_exist():
    council = typer.main.get_command(build_app())
    dashboard = (ROOT / GATEWAY / "api/dashboard").rglob("*")
    shown = " ".join(it.read_text() for it in dashboard if it.suffix in (".html", ".js"))
    for step in STEPS:
        assert "“" not in step.terminal
        for label in re.findall("“(.*?)”", step.page or ""):
            assert re.search(rf'[>"]\s*{label}\s*[<"{{]', shown), label
        for line in re.findall("`council (.*?)`", f"{step.terminal} {step.page}"):
            command = council
            for word in line.split():
                if word.startswith("-"):
                    command = command.commands["list"] if hasattr(command, "commands") else command
                    assert any(word in it.opts for it in command.params), line
                elif hasattr(command, "commands"):
                    command = command.commands[word]


@pytest.mark.parametrize(
    "room", ["See cluster_status.", "it's. See cluster_status.", "'\" Call again. \\", "{}"]
)
def test_what_an_error_quotes_is_left_alone(room):
    assert next_step_for("page", f"No {room!r}. See cluster_status.") == f"No {room!r}. See “Status”."
    repeat = f"Repeat the call with request_id={room!r}: it is applied at most once."
    assert next_step_for("terminal", repeat).endswith(f"--request-id {room!r}.")
