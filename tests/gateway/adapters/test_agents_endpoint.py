from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

from council_gateway.adapters.agents import open_agent
from council_gateway.adapters.agents.agent import OUTPUT_BYTES
from council_gateway.adapters.agents.config import AgentError, EndpointSpec
from council_gateway.adapters.agents.endpoint import ATTEMPTS, retry_after
from tests.support.openai import OllamaChat, OpenAI


@pytest.fixture
def endpoint():
    with OpenAI(lambda prompt: f"<think>hm</think>\nOn {prompt}") as made:
        yield made


@pytest.fixture
def ask(endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "sk-secret\n")
    spec = EndpointSpec(base_url=f"{endpoint.url}/", model="small", api_key_env="MODEL_KEY")
    return lambda prompt: open_agent("local", spec, tmp_path).answer(prompt)


def contents(request):
    return [it["content"] for it in request.body["messages"]]


async def test_a_later_agent_carries_on_the_conversation(endpoint, ask):
    assert await ask("one") == "On one"
    assert await ask("two") == "On two"

    last = endpoint.requests[-1]
    assert contents(last) == ["one", "On one", "two"]
    assert (last.authorization, last.body["model"]) == ("Bearer sk-secret", "small")


async def test_a_history_that_is_refused_or_damaged_is_dropped(endpoint, ask, tmp_path):
    await ask("one")
    endpoint.interject(400, {"error": {"message": "context length exceeded"}})
    await ask("two")
    (tmp_path / "conversation.json").write_bytes(b'{"kind": \xff')
    await ask("three")

    assert [contents(it) for it in endpoint.requests[2:]] == [["two"], ["three"]]


def ask_ollama(ollama, folder, words):
    agent = open_agent("local", EndpointSpec(base_url=ollama.url, model="qwen3"), folder)
    return agent.answer("START" + " x" * words)


@pytest.mark.parametrize("knows_truncate", [True, False])
async def test_ollama_reads_a_long_prompt_whole_or_the_turn_fails(tmp_path, knows_truncate):
    with OllamaChat(40_960, knows_truncate=knows_truncate) as ollama:
        assert [await ask_ollama(ollama, tmp_path, words) for words in (10, 36_000)] == ["START"] * 2
        assert [it.body["options"]["num_ctx"] for it in ollama.requests] == [8192, 32_768, 40_960]
        with pytest.raises(AgentError, match="do not fit the 40,960 tokens of qwen3"):
            await ask_ollama(ollama, tmp_path, 41_000)


async def test_a_prompt_that_was_cut_behind_a_proxy_fails_the_turn(tmp_path):
    with (
        OllamaChat(40_960, behind_proxy=True) as ollama,
        pytest.raises(AgentError, match="only 4,096 tokens"),
    ):
        await ask_ollama(ollama, tmp_path, 10_000)


async def test_retry_after_is_honoured(endpoint, ask):
    endpoint.interject(429, headers={"Retry-After": "1"})
    assert await ask("one") == "On one"
    assert endpoint.requests[1].at - endpoint.requests[0].at >= 0.99


def test_retry_after_may_be_a_date_or_nonsense():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=2), usegmt=True)
    assert 3600 < retry_after(httpx.Headers({"Retry-After": date})) <= 7200
    assert retry_after(httpx.Headers({"Retry-After": "9", "retry-after-ms": "250"})) == 0.25
    assert [retry_after(httpx.Headers({"Retry-After": it})) for it in ("soon", "nan", "-1")] == [
        None,
        None,
        0,
    ]


@pytest.mark.parametrize(
    ("status", "body", "wait", "requests", "cause"),
    [
        (401, {"error": {"message": "Bad key sk-secret"}}, "0", 1, r"401 Unauthorized: Bad key \[key\]"),
        (429, {"error": {"code": "insufficient_quota"}}, "0", 1, "insufficient_quota"),
        (429, "", "86400", 1, "no time is left to retry in 86400 s"),
        (503, {"error": "queue full"}, "0", ATTEMPTS, "queue full"),
        (200, "<html>", "0", 1, "Check model and base_url"),
        (200, {"choices": [{"message": {"content": None}}]}, "0", 1, "answer was empty"),
        pytest.param(200, "x" * (OUTPUT_BYTES + 1), "0", 1, "larger than 8 MiB", id="huge"),
    ],
)
async def test_a_failure_names_its_cause(endpoint, ask, status, body, wait, requests, cause):
    for _ in range(ATTEMPTS):
        endpoint.interject(status, body, {"Retry-After": wait})
    with pytest.raises(AgentError, match=f"local failed: .*{cause}"):
        await ask("one")
    assert len(endpoint.requests) == requests
