import json
import logging
import os
import sys

import pytest

from council_gateway.server.logs import JsonFormatter, TextFormatter
from council_gateway.settings import load_settings
from council_node.base.errors import StartupError

COOKIE = "0123456789abcdef"


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("COUNCIL_", "RELEASE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("COUNCIL_DATA_DIR", str(tmp_path))


def test_defaults_are_loopback_and_no_mesh():
    settings = load_settings()
    assert (settings.http_host, settings.http_port) == ("127.0.0.1", 3001)
    assert (settings.cookie, settings.auth) == (None, "auto")


def test_flag_beats_environment_beats_file(monkeypatch, tmp_path):
    (tmp_path / "council.toml").write_bytes(b'\xef\xbb\xbfnode_name = "file"\r\nseeds = ["a", "b:1"]\r\n')
    monkeypatch.setenv("COUNCIL_NODE_NAME", " ")
    assert (load_settings().node_name, load_settings().seeds) == ("file", ("a", "b:1"))
    monkeypatch.setenv("RELEASE_NODE", "old")
    assert load_settings().node_name == "old"
    monkeypatch.setenv("COUNCIL_NODE_NAME", "environment")
    assert load_settings(node_name=None).node_name == "environment"
    assert load_settings(node_name="flag").node_name == "flag"


@pytest.mark.parametrize(
    ("address", "host", "port"), [(":80", "", 80), ("[::1]:0", "::1", 0), ("localhost", "localhost", 3001)]
)
def test_http_address(address, host, port):
    settings = load_settings(http_addr=address)
    assert (settings.http_host, settings.http_port) == (host, port)


def test_seeds_are_a_comma_list(monkeypatch):
    monkeypatch.setenv("COUNCIL_SEEDS", "a, n@b:1 ,,[::1]:2")
    assert load_settings().seeds == ("a", "n@b:1", "[::1]:2")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("COUNCIL_HTTP_ADDR", "3001"),
        ("COUNCIL_HTTP_ADDR", "localhost:99999"),
        ("COUNCIL_MESH_ADDR", "http://a"),
        ("COUNCIL_ADVERTISE_ADDR", "0.0.0.0:1"),
        ("COUNCIL_SEEDS", "a,:1"),
        ("COUNCIL_AUTH", "none"),
        ("COUNCIL_DEBUG", "maybe"),
        ("COUNCIL_URL", "localhost:3001"),
        ("COUNCIL_NODE_NAME", "a\nb"),
        ("COUNCIL_COOKIE_FILE", "no-such-file"),
        ("RELEASE_COOKIE", "short"),
    ],
)
def test_bad_value_names_its_variable(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(StartupError, match=name):
        load_settings()


def test_short_cookie_gets_advice_and_is_not_echoed(monkeypatch):
    monkeypatch.setenv("COUNCIL_COOKIE", "hunter2")
    with pytest.raises(StartupError, match="council invite") as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)


def test_cookie_file_ranks_with_the_place_that_names_it(monkeypatch, tmp_path):
    (tmp_path / "cookie").write_text(f"{COOKIE}\r\n")
    (tmp_path / "council.toml").write_text('cookie_file = "cookie"')
    assert load_settings().cookie.get_secret_value() == COOKIE
    monkeypatch.setenv("COUNCIL_COOKIE", "e" * 16)
    assert load_settings().cookie.get_secret_value() == "e" * 16
    assert load_settings(cookie_file=tmp_path / "cookie").cookie.get_secret_value() == COOKIE


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"seed = []", "Did you mean seeds"),
        (b"auth = open", "not valid TOML"),
        ("debug = true".encode("utf-16"), "UTF-8"),
        (b"http_addr = 3001", "http_addr in"),
        (b'data_dir = "x"', "COUNCIL_DATA_DIR"),
    ],
)
def test_bad_file(tmp_path, content, complaint):
    (tmp_path / "council.toml").write_bytes(content)
    with pytest.raises(StartupError, match=complaint):
        load_settings()


def test_a_fact_cannot_forge_a_log_line():
    try:
        raise ValueError("x\nforged\x1b[2J")
    except ValueError:
        facts = {"room": 'a "b"\nc\x9b', "count": 2, "exc_info": sys.exc_info()}
    record = logging.makeLogRecord({"msg": "Posted", "levelname": "INFO", **facts})
    first, *traceback = TextFormatter().format(record).split("\n")
    assert first.endswith(r'Posted room="a \"b\"\nc\x9b" count=2')
    assert all(line.startswith("    ") and line.isprintable() for line in traceback)
    entry = json.loads(JsonFormatter().format(record))
    assert (entry["message"], entry["room"], entry["count"]) == ("Posted", facts["room"], 2)


@pytest.mark.parametrize("between", [" ", ",", ", ", " ,\r\n", "\t"])
def test_notification_urls_may_hold_commas(monkeypatch, between):
    urls = ["mailto://h?to=a@example.org,b@example.org", "ntfy://h/t?tags=x,y", "json://h"]
    monkeypatch.setenv("COUNCIL_NOTIFY", between.join([*urls, ""]))
    settings = load_settings()
    assert [url.get_secret_value() for url in settings.notify] == urls
    assert "://h" not in repr(settings)


@pytest.mark.parametrize(
    "value", ['{ url = "json://s3cret" }', '[["json://s3cret"]]', f'"{"json://s3cret " * 17}"']
)
def test_a_mistake_in_the_notification_urls_does_not_show_them(tmp_path, value):
    (tmp_path / "council.toml").write_text(f"notify = {value}")
    with pytest.raises(StartupError, match="COUNCIL_NOTIFY") as refused:
        load_settings()
    assert "s3cret" not in str(refused.value)
