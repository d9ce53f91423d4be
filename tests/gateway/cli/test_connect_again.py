"""Running `council connect` again, and what `council doctor` says of it. Real files, and no node."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from council_gateway.cli.connect import launch, setup, switches
from council_gateway.cli.connect.clients import PROGRAMS
from council_gateway.cli.connect.edits.hooks import JsonHooks
from council_gateway.cli.connect.keys import ClientKey
from council_gateway.cli.connect.setup import Options, Setup
from council_gateway.cli.doctor.programs import check_programs


class Machine:
    def __init__(self, folder):
        self.home, self.data_dir = folder / "home", folder / "data"
        self.home.mkdir()
        (self.data_dir / "clients").mkdir(parents=True)

    def connect(self, name, **options):
        chosen = Setup(PROGRAMS[name], Options(root=PROGRAMS[name].root(), **options), self.data_dir)
        ClientKey(name, self.data_dir).file.touch()
        for file in chosen.wanted():
            file.carry_out(file.plan_install())
        for file in chosen.unwanted():
            file.carry_out(file.plan_uninstall())
        chosen.remember()

    def uninstall(self, name):
        for file in Setup(PROGRAMS[name], Options(), self.data_dir).as_last_run().everything():
            file.carry_out(file.plan_uninstall())

    def doctor(self):
        [finding] = check_programs(self.data_dir)
        return finding

    def write(self, path, data):
        (self.home / path).parent.mkdir(exist_ok=True)
        (self.home / path).write_text(data if isinstance(data, str) else json.dumps(data))

    def read(self, path):
        return json.loads((self.home / path).read_text())

    def files(self):
        return {str(it.relative_to(self.home)): it.read_text() for it in self.home.rglob("*") if it.is_file()}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for variable in {program.variable for program in PROGRAMS.values()} - {None}:
        monkeypatch.delenv(variable, raising=False)
    return Machine(tmp_path)


CHOICES = [
    {},
    {"tools": "core,debate,context"},
    {"rules": False},
    {"hooks": False},
    {"url": "http://hub.test"},
]


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_choice_is_a_fault_and_nothing_is_left_behind(machine, name):
    for options in CHOICES:
        machine.connect(name, **options)
        assert machine.doctor().level == "ok", options
        if "hooks" in options:
            assert f" hook {name}" not in "".join(machine.files().values())

    machine.uninstall(name)
    assert list(machine.home.iterdir()) == []


def test_what_the_user_set_in_the_entry_is_no_fault(machine):
    machine.connect("claude-code")
    settings = machine.read(".claude.json")
    arguments = settings["mcpServers"]["council"]["args"]
    arguments[arguments.index("--tools") + 1] = "all"
    arguments.append("--channel")
    machine.write(".claude.json", settings)

    assert machine.doctor().level == "ok"


def test_a_moved_installation_is_named_with_the_command_that_keeps_the_options(machine, monkeypatch):
    with monkeypatch.context() as then:
        then.setattr(launch, "_program", lambda: ["/old place/council"])
        then.setenv("CODEX_HOME", str(machine.home / "work"))
        machine.connect("codex", tools="team", rules=False)

    found = machine.doctor()

    assert "the server runs /old place/council" in found.what
    assert "Stop" in found.what
    assert shlex.split(found.fix.split("`")[1]) == [
        f"CODEX_HOME={machine.home / 'work'}",
        *(
            "council",
            "connect",
            "codex",
            "--tools",
            "team",
            "--no-rules",
            "--data-dir",
            str(machine.data_dir),
        ),
    ]
    machine.uninstall("codex")
    assert machine.files() == {}


@pytest.mark.parametrize(("tools", "level"), [(None, "warning"), ("daily", "ok")])
def test_a_later_default_is_offered_to_those_who_chose_none(machine, monkeypatch, tools, level):
    machine.connect("zcode", tools=tools)
    monkeypatch.setattr(setup, "DEFAULT_SET", "core")

    assert machine.doctor().level == level


def test_a_later_table_of_hooks_needs_no_code_in_doctor(machine, monkeypatch):
    machine.connect("codex")

    def later(folder, launch):
        return {folder / "hooks.json": [JsonHooks({"Novel": [{"hooks": [{"command": launch.hook()}]}]})]}

    monkeypatch.setitem(PROGRAMS, "codex", replace(PROGRAMS["codex"], files=later))
    assert "the hooks for Novel are missing, and the hooks for SessionStart" in machine.doctor().what
    machine.connect("codex")
    assert list(machine.read(".codex/hooks.json")["hooks"]) == ["Novel"]


def test_a_broken_file_is_a_finding(machine):
    machine.connect("gemini")
    machine.write(".gemini/settings.json", "{\n oops")

    assert "settings.json must be mended first" in machine.doctor().what


@pytest.mark.parametrize(
    ("named", "used"),
    [
        ("AGENTS.md", "AGENTS.md"),
        ([" CONTEXT.md ", "AGENTS.md"], "CONTEXT.md"),
        (["AGENTS.md", "GEMINI.md"], "GEMINI.md"),
        (["", 3, "../up.md", "/etc/x.md", "settings.json", "$RULES", "docs/ai.md"], "docs/ai.md"),
        ([], "GEMINI.md"),
    ],
)
def test_geminis_rules_go_to_a_file_that_it_reads(machine, named, used):
    machine.write(".gemini/settings.json", {"context": {"fileName": named}})
    before = machine.files()

    machine.connect("gemini")
    assert machine.files().keys() == {*before, f".gemini/{used}"}
    machine.uninstall("gemini")
    assert machine.files() == before


def test_geminis_rules_follow_a_new_name(machine):
    machine.write(".gemini/GEMINI.md", "Mine\n")
    machine.connect("gemini")
    for name in "AGENTS.md", "CONTEXT.md":
        machine.write(
            ".gemini/settings.json", machine.read(".gemini/settings.json") | {"context": {"fileName": name}}
        )
        assert "misplaced" in machine.doctor().what
        machine.connect("gemini")
        assert [Path(path).name for path, text in machine.files().items() if "## Council" in text] == [name]
    assert machine.files()[".gemini/GEMINI.md"] == "Mine\n"


def test_our_rules_alone_do_not_hide_codexs_own_file(machine):
    machine.write(".codex/AGENTS.override.md", "Mine\n")
    machine.connect("codex")
    machine.write(
        ".codex/AGENTS.override.md", machine.files()[".codex/AGENTS.override.md"].removeprefix("Mine\n")
    )
    assert "AGENTS.override.md are misplaced" in machine.doctor().what

    machine.connect("codex")
    assert machine.files()[".codex/AGENTS.override.md"].strip() == ""
    assert machine.doctor().level == "ok"


def test_hooks_that_were_taken_out_come_with_the_way_to_keep_it_so(machine):
    machine.connect("codex")
    (machine.home / ".codex/hooks.json").unlink()

    assert "are missing" in machine.doctor().what
    assert "--no-hooks" in machine.doctor().fix


def test_a_link_from_the_old_name_does_not_take_the_rules_away(machine):
    machine.write(".gemini/settings.json", {"context": {"fileName": "AGENTS.md"}})
    (machine.home / ".gemini/GEMINI.md").symlink_to("AGENTS.md")

    machine.connect("gemini")

    assert "## Council" in machine.files()[".gemini/AGENTS.md"]
    assert machine.doctor().level == "ok"


@pytest.mark.parametrize(
    ("name", "path", "settings", "said"),
    [
        ("gemini", ".gemini/settings.json", {"mcp": {"excluded": ["council"]}}, "mcp.excluded"),
        ("gemini", ".gemini/settings.json", {"hooksConfig": {"enabled": False}}, "hooksConfig.enabled"),
        ("gemini", ".gemini/mcp-server-enablement.json", {"council": {"enabled": False}}, "mcp disable"),
        ("claude-code", ".claude/settings.json", {"disableAllHooks": True}, "disableAllHooks"),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n", "features.hooks"),
    ],
)
def test_a_switch_that_is_off_stays_off_and_is_told_of(machine, name, path, settings, said):
    machine.write(path, settings)
    machine.connect(name)

    assert said in "".join(PROGRAMS[name].obstacles((machine.home / path).parent, True))
    assert machine.doctor().level == "ok"


def test_untrusted_folders_are_told_of_unless_gemini_trusts_all(machine):
    assert "not trusted" in "".join(switches.gemini(machine.home / ".gemini", True))
    machine.write(".gemini/settings.json", {"security": {"folderTrust": {"enabled": False}}})
    assert list(switches.gemini(machine.home / ".gemini", True)) == []
