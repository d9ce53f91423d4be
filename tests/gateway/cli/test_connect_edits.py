"""The edits that `council connect` makes, on files as people keep them."""

import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_gateway.cli.connect import jsonc
from council_gateway.cli.connect.edits import JsonHooks, JsonServer, Rules, TomlServer
from council_gateway.cli.connect.files import ManagedFile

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
    theirs = ENTRY | {"command": "/old/council", "timeout": 5, "env": {"A": "b"}}
    wanted = theirs | {"command": ENTRY["command"]}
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
        {"hooks": [{"command": "beep"}]},
        {"hooks": [HANDLER]},
    ]


@pytest.mark.parametrize(
    ("edit", "text"),
    [
        (SERVER, '{"mcp": {"servers": {"council": {"url": "u"}}}}'),
        (TABLE, '[mcp_servers.council]\nurl = "u"\n'),
    ],
)
def test_a_server_of_the_same_name_comes_back(edit, text):
    assert edit.displaces(text)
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
