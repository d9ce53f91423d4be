"""What a notification says to each kind of service, and when it goes."""

import json
from typing import get_args

import pytest
import requests
from pydantic import SecretStr

from council_gateway.adapters.notifiers import target
from council_gateway.adapters.notifiers.pacing import Pacing
from council_gateway.adapters.notifiers.wording import Item, notification_of
from council_node.base.errors import StartupError
from council_node.features.needs.model import Kind
from tests.support.webhook import Webhook

# Apprise imports it on the Pythons that still have it.
pytestmark = pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")

BASE = "https://council.example.org"
MARKED_UP = "@everyone <!channel> <b>bold</b> [here](http://example.org)\nid: forged"
SLACK = "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ/#general"
DISCORD = f"discord://{'1' * 24}/{'a' * 64}"
TELEGRAM = "tgram://123456789:abcdefg_hijklmnop/100"


def item(number=0, kind="question", text="Ship it?"):
    return Item(f"id{number}", kind, f"{BASE}/m/{number}", "design", "codex", text)


async def send(url, *items):
    async with target.open_targets([SecretStr(url)]) as [one]:
        return await one.send(notification_of(items, BASE))


@pytest.fixture
def requested(monkeypatch):
    """These services have fixed addresses, so their requests are caught before they leave."""
    bodies = []

    def answer(session, request, **_):
        bodies.append(json.loads(request.body))
        response = requests.Response()
        response.status_code = 200
        response._content = b"ok" if "slack" in request.url else b'{"ok": true}'
        return response

    monkeypatch.setattr(requests.Session, "send", answer)
    return bodies


async def test_text_stays_text_in_chats(requested):
    for url in (SLACK, DISCORD, TELEGRAM):
        assert (await send(url, item(text=MARKED_UP))).problem is None
    slack, discord, telegram = requested
    assert slack["mrkdwn"] is False
    assert "<" not in slack["attachments"][0]["text"]
    assert r"\[here\]" in discord["content"]
    assert "<!channel>" not in discord["content"]
    assert "<b>bold" not in telegram["text"]
    for body in map(json.dumps, requested):
        assert "everyone" in body
        assert "@everyone" not in body
        assert r"\nid: forged" not in body


async def test_ntfy_gets_the_text_as_it_is_and_opens_the_link():
    with Webhook() as ntfy:
        await send(f"ntfy://{ntfy.address}/topic", item(text="Ship *it*, @dana?"))
    [got] = ntfy.received
    assert (got["topic"], got["title"]) == ("topic", "A question for you")
    assert got["message"] == f"codex asks in design: Ship *it*, @dana?\n{BASE}/m/0\nid: id0"
    assert got["headers"]["X-Click"] == f"{BASE}/m/0"
    assert not {"X-Markdown", "X-Icon"} & got["headers"].keys()


async def test_a_service_that_hangs_is_given_up_on(monkeypatch):
    monkeypatch.setattr(target, "SEND_SECONDS", 0.05)
    with Webhook() as webhook:
        webhook.answering.clear()
        assert "did not answer" in (await send(webhook.url, item())).problem


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("s3cret", "URL 2 does not begin with a scheme"),
        ("nfty://s3cret", "URL 2 (nfty) has a scheme that Apprise does not know"),
        ("https://example.org/s3cret", "write json:// or jsons://"),
        ("tgram://s3cret", "URL 2 (tgram) is incomplete"),
        ("json://[s3cret", "URL 2 (json) is incomplete"),
    ],
)
async def test_a_bad_url_is_named_by_position_and_scheme(url, error, caplog):
    with pytest.raises(StartupError) as refused:
        async with target.open_targets([SecretStr("json://127.0.0.1"), SecretStr(url)]):
            pass
    assert error in str(refused.value)
    assert "s3cret" not in str(refused.value) + caplog.text


@pytest.mark.parametrize("most", [160, 500, 1500])
@pytest.mark.parametrize("number", [1, 2, 300])
def test_long_texts_leave_room_for_the_link_and_the_id(most, number):
    notification = notification_of([item(it, text="é" * 900) for it in range(number)], BASE)
    body = notification.body(most, str)
    assert len(body.encode()) <= most
    assert body.endswith(f"{notification.link}\nid: {notification.id}")


def test_a_summary_counts_every_kind_and_begins_with_questions():
    summary = notification_of([item(*it) for it in enumerate(["reply", *get_args(Kind)])], BASE)
    assert summary.title == (
        "Needs you: 1 question, 1 stopped room, 1 returned post, 1 ended debate, 1 mention, 2 replies"
    )
    body = summary.body(1500, str)
    assert body.startswith(f"codex asks in design: Ship it?\n{BASE}/m/1\n")
    assert "And 2 more." in body


def sendings(arrivals, *, asked=(), attended=False):
    """The time and size of each notification, for items that arrive at these tenths of a second."""
    pacing, listed, unsent, sent = Pacing(), set(), set(), []
    for tenth in range(2000):
        new = {f"{tenth}.{it}" for it in range(arrivals.count(tenth))}
        new |= {f"{tenth}.{it}?" for it in range(asked.count(tenth))}
        listed, unsent = listed | new, unsent | new
        if pacing.delay(tenth / 10, listed, unsent, {it for it in listed if "?" in it}) == 0:
            pacing.sent(tenth / 10, unsent)
            sent.append((round(tenth / 10), len(unsent)))
            listed, unsent = set() if attended else listed, set()
    return sent


def test_a_lone_item_goes_at_once_and_a_burst_as_one():
    assert sendings([0, 900]) == [(0, 1), (90, 1)]
    assert sendings([0] * 50) == [(1, 50)]
    assert sendings(list(range(51))) == [(0, 1), (6, 50)]


def test_a_burst_that_goes_on_is_not_waited_out():
    assert [at for at, _ in sendings(list(range(400)))] == [0, 15, 30, 41]


def test_a_trickle_is_held_back_unless_the_person_keeps_up():
    trickle = list(range(0, 300, 30))
    assert sendings(trickle) == [(0, 1), (4, 1), (7, 1), (10, 1), (60, 6)]
    assert sendings(trickle, attended=True) == [(at, 1) for at in range(0, 30, 3)]


def test_a_question_waits_neither_for_the_minute_nor_for_a_burst():
    assert sendings(list(range(0, 150, 30)), asked=[200, 300])[4:] == [(20, 2), (31, 1)]
    assert sendings(list(range(100)), asked=[50])[:2] == [(0, 1), (5, 51)]


def test_questions_too_are_gathered_and_bounded():
    assert sendings([], asked=[0] * 50) == [(1, 50)]
    assert sendings([], asked=list(range(0, 600, 30)))[11:] == [(34, 1), (60, 8)]
