import os
import pty
import select
import shlex
import subprocess
import sys

import pytest

from council_gateway.cli import completing
from tests.support.nodes import unique
from tests.support.requirements import require
from tests.support.waiting import wait_until

ODD = ["a b", "$(touch x) `touch x`", 'it\'s "so"!', "k:v=@w;*", "认证\\"]


@pytest.fixture
def offered(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("COUNCIL_DATA_DIR", str(tmp_path / "none"))
    monkeypatch.delenv("COUNCIL_URL", raising=False)

    def offered(line):
        status = completing.main("fish", line)
        out, err = capsys.readouterr()
        assert not err
        return "files" if status == completing.FILES else out.splitlines()

    return offered


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("council pa", ["pause"]),
        ("council keys ro", ["rotate"]),
        ("council post room --cr", ["--create"]),
        ("council tasks --state d", ["done", "dropped"]),
        ("council tasks list --state=r", ["--state=ready"]),
        ("council backup ", "files"),
        ("council post room 'unfinished ", []),
        ("council read ", []),
    ],
)
def test_with_no_node_it_offers_what_needs_none(offered, tmp_path, line, expected):
    assert offered(line) == expected
    assert not (tmp_path / "none").exists()


def test_it_offers_the_rooms_that_the_caller_may_see(offered, node, peer):
    start = unique()
    node.call("create_room", id=f"{start} open")
    node.call("create_room", id=f"{start} own", visibility="private")
    here, there = (f"--data-dir {shlex.quote(str(it.data_dir))}" for it in (node, peer))

    assert offered(f"council post {here} {start}\\ o") == [f"{start} open", f"{start} own"]
    assert offered(f"council search {there} --room '{start}") == [f"{start} open"]
    assert offered(f"council post {here} room {start}") == []


SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(council completion bash)"'),
    "zsh": (["-f", "-i"], 'autoload -Uz compinit; compinit -u -D; eval "$(council completion zsh)"'),
    "fish": (["--no-config", "-i"], "council completion fish | source"),
}


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes_an_odd_id_as_text(node, tmp_path, shell):
    program, (options, load) = require(shell), SHELLS[shell]
    start = unique()
    rooms = [node.call("create_room", id=f"{start}{n}{odd}")["room"]["id"] for n, odd in enumerate(ODD)]
    # `read` only writes down what the shell gave it.
    council = tmp_path / "council"
    real = shlex.join([sys.executable, "-m", "council_gateway"])
    council.write_text(f'#!/bin/sh\n[ "$1" = read ] || exec {real} "$@"\nprintf "%s\\n" "$*" >>given\n')
    council.chmod(0o700)
    (given := tmp_path / "given").touch()
    typed = [f"{start}0a\\ ", f"{start}1", f'"{start}2', f"{start}3k:v", f"'{start}4"]
    env = node.env | {"HOME": str(tmp_path), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    env |= {"TERM": "dumb" if shell == "fish" else "vt100", "LC_ALL": "C.UTF-8"}
    keyboard, tty = pty.openpty()
    screen = bytearray()

    def has_run(count):
        while select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 65536))
        return given.read_text().count("\n") >= count

    attach = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    with subprocess.Popen(
        [sys.executable, "-c", attach, program, *options], stdin=tty, env=env, cwd=tmp_path
    ) as running:
        try:
            os.write(keyboard, f"{load}; council read\n".encode())
            wait_until(lambda: has_run(1), "the script to load")
            for count, word in enumerate(typed, 2):
                os.write(keyboard, f"council read {word}\t\n".encode())
                wait_until(lambda count=count: has_run(count), f"{word} to be completed")
        finally:
            print(screen.decode(errors="replace"))
            running.kill()
            os.close(keyboard)
            os.close(tty)

    assert given.read_text().splitlines()[1:] == [f"read {room}" for room in rooms]
    assert not (tmp_path / "x").exists()
