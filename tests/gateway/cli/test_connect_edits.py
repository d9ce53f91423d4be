"""The edits that `council connect` makes, on files as people keep them."""

import json
import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_gateway.cli.connect import jsonc
from council_gateway.cli.connect.edits.gemini import AllowedServer, GeminiHooks
from council_gateway.cli.connect.edits.hooks import JsonHooks
from council_gateway.cli.connect.edits.rules import Rules
from council_gateway.cli.connect.edits.servers import JsonServer, TomlServer
from council_gateway.cli.connect.files import ManagedFile
from council_node.app import catalog

ENTRY = {"command": "/opt/my tools/council", "args": ["stdio", "--client", "codex"], "timeout": 90}
HANDLER = {"type": "command", "command": "'/opt/my tools/council' hook codex"}
SERVER, TABLE = JsonServer(["mcp", "servers"], ENTRY), TomlServer("mcp_servers", ENTRY)
HOOKS = JsonHooks({"Stop": [{"hooks": [HANDLER]}]})

JSON_FILES = [
    "{}",
    '{"a":1,"url":"http://x/*y*/"}',
    '{\n\t"a": 1.50 // why\n}\n',
    '// top\r\n{\r\n    "a": [1, 2,], /* b */\r\n    "mcp": {"servers": {"x": {}}},\r\n}\r\n',
    '{\n  "mcp": {\n    "servers": {\n      // none yet\n    }\n  },\n  "hooks": {"Stop": []}\n}',
    '{\n  "hooks": {\n    "Stop": [\n      {"hooks": [{"command": "say \'done"}]},\n    ]\n  }\n}',
]
TOML_FILES = [
    "",
    '# mine\nmodel   = "o"  # aligned\n',
    '[mcp_servers.x]\r\ncommand = "x"\r\n\r\n# next\r\n[tui]\r\nat = 1979-05-27\r\n',
    'note = """\n[mcp_servers.other]\n"""\n',
]


@pytest.mark.parametrize(
    ("edit", "text"),
    [
        *((edit, text) for edit in (SERVER, HOOKS) for text in JSON_FILES),
        *((TABLE, text) for text in TOML_FILES),
        *((Rules(), text) for text in ("", "# Mine\n", "# Mine\r\n\r\n")),
    ],
)
def test_an_edit_only_adds_happens_once_and_can_be_undone(edit, text):
    edited = edit.apply(text)
    remaining = iter(edited)

    assert "council" in edited
    assert all(character in remaining for character in text)
    assert "\r" not in text or edited.count("\n") == edited.count("\r\n")
    assert edit.apply(edited) == edited
    assert edit.undo(edited, text) == text


def test_an_entry_takes_the_files_layout():
    edited = jsonc.put('{\n\t"a": 1 // why\n}', ["b", "c"], 2)
    assert edited == '{\n\t"a": 1, // why\n\t"b": {\n\t\t"c": 2\n\t}\n}'


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4) | st.sampled_from(["//", "/*", ",}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(st.text(max_size=2), VALUES, max_size=3), st.sampled_from([None, 2, "\t"]), VALUES)
def test_any_member_can_be_set_or_removed(data, indent, value):
    text = json.dumps(data, indent=indent)
    commented = text.replace("\n", " // },\n") + "/**/"
    for name in [*data, "new"]:
        assert json.loads(jsonc.put(text, [name], [value])) == data | {name: [value]}
        removed = jsonc.remove(jsonc.put(commented, [name], value), [name])
        assert jsonc.loads(removed) == {key: kept for key, kept in data.items() if key != name}


@pytest.mark.parametrize("text", ['mcp_servers = {x = {command = "x"}}\n', 'mcp_servers.x.command = "x"'])
def test_other_spellings_of_a_toml_table(text):
    edited = TABLE.apply(text)
    assert tomllib.loads(edited) == {"mcp_servers": {"x": {"command": "x"}, "council": ENTRY}}
    assert tomllib.loads(TABLE.undo(edited, text)) == tomllib.loads(text)


def test_the_comment_on_the_next_table_stays():
    later = "\n# my theme\n[tui]\ndark = true\n"
    assert TABLE.undo(TABLE.apply("a = 1\n") + later, "a = 1\n") == "a = 1\n" + later


def test_a_moved_installation_is_updated_and_the_users_settings_stay():
    arguments = [*ENTRY["args"], "--tools=core", "--channel", "--url", "http://old", "--author", "ada"]
    theirs = {"command": "/old/council", "args": arguments, "timeout": 5, "env": {"A": "b"}}
    wanted = theirs | {"command": ENTRY["command"], "args": [*ENTRY["args"], "--channel", "--author", "ada"]}
    old_hooks = {
        "hooks": {"Stop": [{"hooks": [{"command": "/old/council hook codex"}, {"command": "beep"}]}]}
    }

    assert json.loads(SERVER.apply(JsonServer(SERVER.section, theirs).snippet))["mcp"]["servers"] == {
        "council": wanted
    }
    assert tomllib.loads(TABLE.apply(TomlServer(TABLE.section, theirs).snippet))["mcp_servers"] == {
        "council": wanted
    }
    assert json.loads(HOOKS.apply(json.dumps(old_hooks)))["hooks"]["Stop"] == [
        {"hooks": [HANDLER, {"command": "beep"}]}
    ]


@pytest.mark.parametrize(
    ("edit", "text"),
    [
        (SERVER, '{"mcp": {"servers": {"council": {"url": "u"}}}}'),
        (TABLE, '[mcp_servers.council]\nurl = "u"\n'),
    ],
)
def test_a_server_of_the_same_name_comes_back(edit, text):
    assert "replaces your own server" in "".join(edit.warnings(text, edit.apply(text)))
    assert "url" not in edit.apply(text)
    assert edit.undo(edit.apply(text), text) == text
    assert edit.undo(text, "") == text


@pytest.mark.parametrize(
    ("edit", "content", "cause"),
    [
        (SERVER, b'{\n"a": 1\n"b": 2}', "line 3"),
        (SERVER, b'{"a": [', "line 1"),
        (SERVER, b"[" * 5000, "too deeply"),
        (SERVER, b"[]", "top level is not an object"),
        (SERVER, b'{"mcp": 3}', "mcp is not an object"),
        (SERVER, "{}".encode("utf-16"), "not UTF-8"),
        (HOOKS, b'{"hooks": {"Stop": {}}}', "not a list"),
        (TABLE, b"a = \n", "line 1"),
        (Rules(), b"<!-- council:begin -->\nmine\n", "council:end"),
    ],
)
def test_a_file_that_cannot_be_edited_is_refused_with_the_cause(tmp_path, edit, content, cause):
    (path := tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        ManagedFile(path, [edit], "codex", tmp_path).plan_install()


def test_a_link_a_mode_and_a_bom_survive(tmp_path):
    original = b'\xef\xbb\xbf{\r\n  "a": "\xc3\xa9"\r\n}'
    (target := tmp_path / "dotfile").write_bytes(original)
    target.chmod(0o640)
    (link := tmp_path / "settings.json").symlink_to("dotfile")
    file = ManagedFile(link, [SERVER], "zcode", tmp_path / "state")

    backup = file.carry_out(file.plan_install())

    assert link.is_symlink()
    assert target.read_bytes().startswith(original[:-3] + b',\r\n  "mcp"')
    assert (target.stat().st_mode & 0o777, backup.stat().st_mode & 0o777) == (0o640, 0o600)
    assert backup.read_bytes() == original

    target.write_bytes(target.read_bytes().replace(b'"a"', b'"b"'))
    file.carry_out(file.plan_uninstall())
    assert target.read_bytes() == original.replace(b'"a"', b'"b"')


def test_shared_rules_stay_until_their_last_client_leaves(tmp_path):
    (rules := tmp_path / "CLAUDE.md").write_text("Mine")
    (tmp_path / "AGENTS.md").symlink_to(rules)
    first, second = (
        ManagedFile(tmp_path / name, [Rules()], name, tmp_path) for name in ("CLAUDE.md", "AGENTS.md")
    )
    for file in first, second:
        file.carry_out(file.plan_install())

    first.carry_out(first.plan_uninstall())
    assert rules.read_text().count("council:begin") == 1
    second.carry_out(second.plan_uninstall())
    assert rules.read_text() == "Mine"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_old_rules_are_replaced_whatever_ends_the_lines(newline):
    edited = Rules().apply(
        newline.join(["Mine", "<!-- council:begin -->", "Stale", "<!-- council:end -->", ""])
    )
    assert "Stale" not in edited
    assert edited.count("council:begin") == 1


def test_the_rules_name_only_tools_that_connect_lists():
    named = set(re.findall(r"`(\w+)[`(]", Rules().snippet)) - {"council", "cursor", "ack"}
    daily = {name for name, operation in catalog().tools.items() if "daily" in operation.tool.sets}

    assert "check_inbox" in named
    assert named <= daily


EVENTS = "SessionStart", "Stop", "PostToolUse"
GROUPS = st.lists(st.lists(st.booleans(), max_size=3), max_size=4)


def hooks_file(layout):
    """True stands for a handler of an installation that has moved, and False for one of the user's."""
    return json.dumps(
        {
            "hooks": {
                event: [
                    {
                        "hooks": [
                            {"command": "/old/council hook codex" if ours else f"beep {index} {place}"}
                            for place, ours in enumerate(group)
                        ]
                    }
                    for index, group in enumerate(groups)
                ]
                for event, groups in layout.items()
            }
        },
        indent=2,
    )


def positions(text, word):
    return {
        (event, index, place): handler["command"]
        for event, groups in json.loads(text).get("hooks", {}).items()
        for index, group in enumerate(groups)
        for place, handler in enumerate(group["hooks"])
        if word in handler["command"]
    }


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.dictionaries(st.sampled_from(EVENTS), GROUPS),
    st.dictionaries(st.sampled_from(EVENTS), st.integers(1, 2), min_size=1),
)
def test_the_users_codex_hooks_keep_their_positions(layout, counts):
    wanted = {
        event: [
            {"hooks": [{"command": f"/new/council hook codex --event {number}"}]} for number in range(count)
        ]
        for event, count in counts.items()
    }
    edit, text = JsonHooks(wanted, trusted_by_position=True), hooks_file(layout)

    edited = edit.apply(text)
    assert positions(edited, "beep") == positions(text, "beep")
    assert not positions(edited, "/old/")
    for event, groups in wanted.items():
        ours = [command for at, command in positions(edited, "council").items() if at[0] == event]
        assert ours[: len(groups)] == [group["hooks"][0]["command"] for group in groups]
    assert edit.apply(edited) == edited
    assert [warning[:11] for warning in edit.warnings(text, edited)] == ["Codex skips"]

    undone = edit.undo(edited, "")
    must_move = any(
        True in group and False in group[group.index(True) :]
        for groups in layout.values()
        for group in groups
    )
    assert not positions(undone, "council")
    assert (positions(undone, "beep") != positions(text, "beep")) == must_move
    assert ("hooks of your own" in "".join(edit.warnings(edited, undone))) == must_move


def test_the_place_that_uninstalling_left_empty_is_used_again():
    edit = JsonHooks(HOOKS.events, trusted_by_position=True)
    text = edit.apply(hooks_file({"Stop": [[True], [False]]}))

    assert json.loads(edit.apply(edit.undo(text, ""))) == json.loads(text)


@pytest.mark.parametrize(
    ("allowed", "connected"),
    [(["x"], ["x", "council"]), (["council", "x"], ["council", "x"]), (["council"], ["council"]), ([], [])],
)
def test_geminis_allowed_servers_are_joined_and_never_narrowed(allowed, connected):
    text = json.dumps({"mcp": {"allowed": allowed}})
    edited = AllowedServer().apply(text)

    assert json.loads(edited)["mcp"]["allowed"] == connected
    assert bool(list(AllowedServer().warnings(text, edited))) == (allowed != connected)
    assert AllowedServer().undo(edited, text) == text


def test_undoing_never_makes_gemini_allow_every_server():
    only_us = '{"mcp": {"allowed": ["council"]}}'
    assert AllowedServer().undo(only_us, '{"mcp": {"allowed": ["x"]}}') == only_us


def test_a_gemini_hook_that_was_switched_off_stays_off_when_its_command_changes():
    settings = json.loads(hooks_file({"Stop": [[True]]}))
    text = json.dumps(settings | {"hooksConfig": {"disabled": ["beep", "/old/council hook codex"]}})
    edit = GeminiHooks(HOOKS.events)

    edited = edit.apply(text)

    assert json.loads(edited)["hooksConfig"]["disabled"] == ["beep", HANDLER["command"]]
    assert edit.apply(edited) == edited
    assert json.loads(edit.undo(edited, "")) == {"hooksConfig": {"disabled": ["beep"]}}
