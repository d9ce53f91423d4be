import os
import re
import signal
import subprocess
from contextlib import contextmanager
from itertools import takewhile

import pytest

from council_gateway.client import Client
from tests.support.nodes import COUNCIL


@contextmanager
def demo(folder, *flags):
    # The bad address would stop any node that inherited it.
    env = {
        "PATH": os.defpath,
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "COUNCIL_ADVERTISE_ADDR": "not valid",
    }
    with subprocess.Popen([*COUNCIL, "demo", *flags], env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_plays_the_script_and_leaves_nothing(tmp_path):
    with demo(tmp_path, "--exit") as process:
        shown = process.stdout.read()
        assert process.wait() == 0
    assert "The conversation is scripted" in shown
    assert re.search(r"api-auth-redesign +laptop +resolved +3 ", shown)
    assert re.search(r"token-storage +laptop +resolved ", shown)
    assert "Keep it in an HttpOnly cookie." in shown
    assert re.search(r"blocked +- +Remove sessions +\w{8}, \w{8}\n", shown)
    assert re.search(r"done +scripted-laptop +Issue tokens ", shown)
    assert re.search(r"done +scripted-desktop +Remove sessions +The session store is gone", shown)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_serves_until_it_is_stopped(tmp_path):
    with demo(tmp_path) as process:
        shown = "".join(takewhile(lambda line: "Ctrl-C" not in line, process.stdout))
        nodes = re.findall(r"(http://127\.0\.0\.1:\d+/mcp)  \(process (\d+)\)", shown)
        assert len(nodes) == 3
        for url, _ in nodes:
            with Client(url) as client:
                assert client.read_room("api-auth-redesign").room.status == "resolved"
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=60) == 0
    for _, pid in nodes:
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)
    assert not list(tmp_path.iterdir())
