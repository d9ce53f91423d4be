"""The logs that grow by lines, and what holds for every format."""

import json
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from council_node.features.conversations import formats
from council_node.features.conversations.formats import packed
from council_node.features.conversations.formats.model import UnreadableLog
from council_node.features.conversations.masking import mask
from tests.support.agent_logs import START, Claude, Codex, Gemini, dialogue, lines, read
from tests.support.requirements import require_shared

TOKEN = "ghp_" + "Zx9Q" * 9


@pytest.fixture(params=[Codex, Claude, Gemini])
def log(request, tmp_path):
    return request.param(tmp_path)


def said(log):
    return dialogue(read(log.agent, log.path)[1])


def fill(log):
    log.say("Fire the kiln", "Done", "Fire the kiln", "Done")
    log.append(log.tool("shell", {"command": "cat\nlog"}, "cone six"), log.todos({"Glaze": "pending"}))
    return log.append(log.todos({"Glaze": "completed", "Sell": "pending"}), log.title("Firing"))


def objects(log):
    return [json.loads(line) for line in log.path.read_bytes().splitlines()]


def test_every_sample_yields_its_phrases_and_no_message_twice():
    samples = require_shared("samples/agent-logs")
    for name, expected in json.loads((samples / "expected.json").read_text()).items():
        facts, entries = read(expected["agent"], samples / name)
        spoken = [entry.text for entry in entries if entry.role != "tool"]
        assert facts.directory == expected["cwd"], name
        assert all(phrase in "\n".join(spoken) for phrase in expected["phrases"]), name
        assert len(set(spoken)) == len(spoken), name
        assert len({entry.position for entry in entries}) == len(entries), name


def test_a_conversation_is_read_with_its_facts(log):
    facts, entries = read(log.agent, fill(log).path)
    assert dialogue(entries)[:6] == [
        *[("user", "Fire the kiln"), ("assistant", "Done")] * 2,
        ("tool", "shell\ncommand: cat\nlog"),
        ("tool", "cone six"),
    ]
    assert len({entry.position for entry in entries}) == len(entries)
    assert (facts.native_id, facts.directory, facts.title) == (log.native_id, "/srv/kiln", "Firing")
    assert facts.todos == [{"text": "Glaze", "status": "completed"}, {"text": "Sell", "status": "pending"}]
    assert START * 1000 < facts.started_at < facts.updated_at == entries[-1].at


def test_resuming_at_every_line_changes_nothing(log):
    state, entries = None, []
    for line in objects(fill(log)):
        reader = formats.line_log(log.agent, log.path, mask, state)
        entries += reader.read(line)
        state = reader.state()
    assert (reader.facts, entries) == read(log.agent, log.path)


def test_cutting_earlier_records_moves_no_position(log):
    first, rest = log.user("Again"), log.user("Again") + log.assistant("Done")
    _, before = read(log.agent, log.append(first, rest).path)
    log.path.write_bytes(log.header + rest)
    assert read(log.agent, log.path)[1] == before[1:]


def test_no_secret_reaches_an_entry_a_fact_or_the_state(log):
    log.say("x" * 105 + f" {TOKEN}")  # The title is cut inside it.
    log.append(
        log.tool("env", {"a": [TOKEN]}, json.dumps({"out": f"\n{TOKEN}"})), log.todos({TOKEN: "pending"})
    )
    reader = formats.line_log(log.agent, log.path, mask)
    kept = repr([reader.read(line) for line in objects(log)]) + reader.state()
    assert "Zx9Q" not in kept
    assert "ghp_[masked]" in kept


def test_the_state_stays_small(log):
    reader = formats.line_log(log.agent, log.path, mask)
    for number in range(500):
        reader.read(json.loads(log.user(f"Message {number}").splitlines()[0]))
    assert len(reader.state()) < 5000


def test_any_value_in_any_place_gives_storable_entries(log):
    rng = random.Random(1)
    odd = [None, True, -1, 1e400, 10**30, "", "\ud83d\0", [], [[None]], {}, {"type": []}, {"text": 1}]

    def spoil(value):
        if rng.random() < 0.12:
            return rng.choice(odd)
        if isinstance(value, dict):
            return {key: spoil(item) for key, item in value.items()}
        return [spoil(item) for item in value] if isinstance(value, list) else value

    originals, texts = objects(fill(log)), []
    for _ in range(60):
        reader = formats.line_log(log.agent, log.path, mask)
        for line in originals:
            for entry in reader.read({key: spoil(value) for key, value in line.items()}):
                texts += [entry.text, entry.position, reader.facts.native_id, reader.facts.title]
        assert formats.line_log(log.agent, log.path, mask, reader.state()).facts == reader.facts
    assert b"\0" not in "".join(texts).encode()
    assert "\ufffd\ufffd" in texts


def codex_item(role, *texts):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": it} for it in texts]}


def test_codex_pairs_messages_within_a_turn_and_drops_what_was_injected(tmp_path):
    log = Codex(tmp_path)
    ide = "# Context from my IDE\n## My request for Codex:\nGo on"
    shown = {"type": "item_completed", "item": {"type": "UserMessage", "content": [{"text": ide}]}}
    log.append(
        log.record(
            ("response_item", codex_item("developer", "Be careful")),
            ("event_msg", shown),
            ("response_item", codex_item("user", "# AGENTS.md for kiln", ide)),
            ("event_msg", {"type": "agent_message", "message": "Done"}),
            ("event_msg", {"type": "task_complete", "last_agent_message": "Done"}),
            ("response_item", codex_item("assistant", "Done")),
        )
    )
    assert said(log) == [("user", "Go on"), ("assistant", "Done"), ("assistant", "Done")]


def test_codex_old_shape(tmp_path):
    path = tmp_path / "old.jsonl"
    context = codex_item("user", "<environment_context><cwd>/srv/old</cwd></environment_context>")
    again = codex_item("user", "Again")
    path.write_bytes(lines({"id": "s1"}, {"record_type": "state"}, context, again, again))
    facts, entries = read("codex", path)
    assert (facts.native_id, facts.directory) == ("s1", "/srv/old")
    assert dialogue(entries) == [("user", "Again")] * 2
    assert entries[0].position != entries[1].position


def test_codex_takes_the_name_that_its_index_holds(tmp_path):
    log = Codex(tmp_path).say("Hello")
    with closing(sqlite3.connect(tmp_path / "state_5.sqlite")) as db:
        db.execute(f"CREATE TABLE threads AS SELECT '{log.native_id}' AS id, 'Renamed' AS name")
    assert read("codex", log.path)[0].title == "Renamed"


def test_a_packed_rollout_reads_as_the_plain_one(tmp_path):
    log = fill(Codex(tmp_path))
    path = log.path.with_suffix(".jsonl.zst")
    path.write_bytes(packed.zstd.compress(log.path.read_bytes() + b"not json\n"))
    assert read("codex", path) == read("codex", log.path)
    reader = formats.whole_log("codex", path, mask)
    list(reader.batches())
    assert reader.bad_records == 1
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UnreadableLog, match="cannot be unpacked"):
        read("codex", path)


def test_claude_drops_what_was_injected(tmp_path):
    log = Claude(tmp_path)
    log.append(
        log.record("user", "A caveat", isMeta=True),
        log.record("user", "A recap", isCompactSummary=True),
        log.user("<command-name>/clear</command-name>"),
        log.user("<system-reminder>Be brief</system-reminder>\nWhat is <ide_selection>?"),
        lines({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And this"}}),
    )
    assert said(log) == [("user", "What is <ide_selection>?"), ("user", "And this")]


def test_claude_tasks_are_todos(tmp_path):
    log = Claude(tmp_path)
    log.append(*(log.tool("TaskCreate", {"subject": it}, "Created") for it in ("Glaze", "Sell")))
    log.append(log.tool("TaskUpdate", {"taskId": "2", "status": "in_progress"}, "Updated"))
    assert read("claude", log.path)[0].todos == [
        {"text": "Glaze", "status": "pending"},
        {"text": "Sell", "status": "in_progress"},
    ]


def test_a_claude_subagent_is_a_conversation_of_its_own(tmp_path):
    log = Claude(tmp_path).say("Look")
    facts, _ = read("claude", log.path.rename(tmp_path / "agent-a1.jsonl"))
    assert (facts.native_id, facts.parent) == (f"{log.native_id}/agent-a1", log.native_id)


def test_gemini_revises_by_id_and_drops_commands(tmp_path):
    log = Gemini(tmp_path)
    log.append(log.user("/help"), log.user("<session_context>"), log.record("info", "Update available"))
    log.append(log.user("/srv/kiln is full"), *(log.record("gemini", it, id="m") for it in ("Lo", "Look")))
    _, entries = read("gemini", log.path)
    assert [entry.text for entry in entries] == ["/srv/kiln is full", "Lo", "Look"]
    assert entries[1].position == entries[2].position


def test_a_gemini_document_reads_as_its_lines_do(tmp_path):
    log = Gemini(tmp_path).say("Hello", "Done")
    (log.path.parent.parent / ".project_root").unlink()
    (tmp_path / "projects.json").write_text(json.dumps({"projects": {"/srv/kiln": "-srv-kiln"}}))
    header, *messages = objects(log)
    path = log.path.with_suffix(".json")
    path.write_text(json.dumps(header | {"messages": messages}), encoding="utf-8-sig")
    assert read("gemini", path) == read("gemini", log.path)
    assert read("gemini", path)[0].directory == "/srv/kiln"
    path.write_text('{"messages": [')
    with pytest.raises(UnreadableLog, match="not a whole JSON object"):
        read("gemini", path)


@pytest.mark.parametrize(
    ("agent", "logs", "others"),
    [
        (
            "codex",
            ["archived_sessions/a.jsonl.zst", "sessions/1/b.jsonl"],
            ["sessions/1/b.jsonl.zst", "history.jsonl", "plugins/c.jsonl"],
        ),
        ("claude", ["projects/p/s/subagents/agent-1.jsonl"], ["history.jsonl", "projects/p/journal.jsonl"]),
        (
            "gemini",
            ["tmp/p/chats/session-1.json", "tmp/p/chats/session-2.jsonl"],
            ["tmp/p/chats/session-2.json", "tmp/p/logs.json", "tmp/p/tool-outputs/rows.jsonl"],
        ),
        ("opencode", ["opencode.db", "storage/session/p/s.json"], ["auth.json", "storage/part/m/p.json"]),
        ("zcode", ["cli/db/db.sqlite"], ["cli/db/db.sqlite-wal", "v2/tasks-index.sqlite"]),
    ],
)
def test_only_logs_are_found_in_an_agents_home(tmp_path, agent, logs, others):
    for name in logs + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert list(formats.log_files(agent, tmp_path)) == [tmp_path / name for name in logs]


def test_the_usual_places_are_those_that_exist(tmp_path):
    for folder in ".codex", "elsewhere", ".claude/projects":
        (tmp_path / folder).mkdir(parents=True)
    assert formats.usual_places(tmp_path, {"CODEX_HOME": str(tmp_path / "elsewhere")}) == [
        ("codex", tmp_path / "elsewhere"),
        ("claude", tmp_path / ".claude/projects"),
    ]


def test_the_formats_load_nothing_of_the_server():
    check = f"import sys, {formats.__name__}; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
