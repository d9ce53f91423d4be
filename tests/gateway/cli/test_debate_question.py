"""What is piped into `council debate`, as people really produce it."""

import os
import sys

import pytest

from council_gateway.cli.debating import question
from council_gateway.cli.debating.question import first_question
from council_gateway.cli.terminal import Failed
from council_node.base import limits

DIFF = " café\n-```\n+new  \n"


@pytest.fixture
def ask(tmp_path, monkeypatch):
    def with_stdin(data):
        (tmp_path / "stdin").write_bytes(data)
        with (tmp_path / "stdin").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            return first_question("Safe?", wait=False)

    return with_stdin


@pytest.fixture
def open_pipe(monkeypatch):
    monkeypatch.setattr(question, "FIRST_BYTE_SECONDS", 0.01)
    monkeypatch.setattr(question, "SILENCE_SECONDS", 0.01)
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield pipe


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_piped_text_follows_the_question(ask, encoding, newline):
    assert ask(DIFF.replace("\n", newline).encode(encoding)) == f"Safe?\n\n````\n{DIFF}````"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x89PNG", "not UTF-8 text"),
        ("diff".encode("utf-16-le"), "NUL bytes"),
        (b"x" * limits.BODY_BYTES, "the limit is 100,000"),
        (b"x" * (limits.REQUEST_BYTES + 1), "limit of 100,000"),
    ],
    ids=["binary", "no mark", "large", "huge"],
)
def test_what_cannot_be_sent_whole_is_refused(ask, data, cause):
    with pytest.raises(Failed, match=cause):
        ask(data)


def test_empty_input_is_mentioned(ask, capsys):
    assert ask(b"") == "Safe?"
    assert "stdin was empty" in capsys.readouterr().err


def test_a_pipe_that_never_ends_holds_nothing_up(open_pipe, capsys):
    assert first_question("Safe?", wait=False) == "Safe?"
    assert "asked alone" in capsys.readouterr().err
    open_pipe.write(b"half")
    with pytest.raises(Failed, match="gave 4 bytes"):
        first_question("Safe?", wait=False)


def test_slow_input_is_waited_for_when_asked(open_pipe, monkeypatch):
    def once_it_waits(_):
        if not open_pipe.closed:
            open_pipe.write(b"late")
            open_pipe.close()

    monkeypatch.setattr(question.terminal, "note", once_it_waits)
    assert first_question("Safe?", wait=True) == "Safe?\n\n```\nlate\n```"
