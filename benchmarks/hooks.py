"""What a hook costs when it has nothing to say, against the start of a bare interpreter."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import Report, arguments, repeat, timed
from council_gateway.cli.identity.records import Records
from tests.support.nodes import Nodes
from tests.support.waiting import wait_until

BARE = "`python -c pass`"
EVENTS = {"After a tool call": "PostToolUse", "Before an edit": "PreToolUse", "At the end of a turn": "Stop"}
TARGETS = {"After a tool call": 2}


def main() -> int:
    repeats = arguments(__doc__, repeats=100).parse_args().repeats
    report = Report("The commands that `council connect claude-code` installs, each run by a shell")
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        node = nodes.start()
        assert node.cli("connect", "claude-code").returncode == 0
        subprocess.run(["git", "init", folder], env=node.env, check=True, capture_output=True)
        installed = json.loads((node.home / ".claude/settings.json").read_text())["hooks"]

        def run(command: str, name: str) -> None:
            event = {
                "session_id": "one",
                "cwd": folder,
                "hook_event_name": name,
                "tool_name": "Write",
                "tool_input": {"file_path": f"{folder}/a.py"},
                "tool_response": "x" * 10_000,
            }
            stdin = json.dumps(event).encode()
            done = subprocess.run(["/bin/sh", "-c", command], input=stdin, env=node.env, capture_output=True)
            assert (done.returncode, done.stdout, done.stderr) == (0, b"", b""), done

        def hook(name: str) -> float:
            return timed(lambda: run(installed[name][0]["hooks"][0]["command"], name))

        def trial(_: int) -> Iterator[tuple[str, float]]:
            bare = timed(lambda: run(f"{shlex.quote(sys.executable)} -c pass", ""))
            yield BARE, bare * 1000
            for measure, name in EVENTS.items():
                yield measure, hook(name) / bare

        hook("UserPromptSubmit")
        records = Records(node.data_dir)
        wait_until(lambda: records.is_watched(records.linked("claude-code", "one")[0].key), "the watcher")
        for measure, samples in repeat(trial, repeats).items():
            report.add(measure, samples, "ms" if measure == BARE else "x", TARGETS.get(measure))
        shutil.rmtree(records.folder)  # That ends the watcher.
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
