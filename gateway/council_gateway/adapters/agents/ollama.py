"""Sizing Ollama's context to a prompt.

Its OpenAI-compatible route takes no context size, and drops what does not fit the default one without a word.
So an endpoint that turns out to be Ollama is asked by its own route.
"""

from typing import Any

from council_gateway.adapters.agents.agent import Message

SMALLEST_CONTEXT = 8192
# A context costs memory, so earlier turns, which no prompt needs, do not grow it past this.
CONTEXT_FOR_HISTORY = 32_768
ANSWER_TOKENS = 4096
BYTES_PER_TOKEN = 3


def context_limit(shown: Any) -> int:
    """The most tokens that a model takes, from the reply to /api/show. 0 if that does not say."""
    match shown:
        case {"model_info": {"general.architecture": str(architecture)} as info}:
            return int(info.get(f"{architecture}.context_length") or 0)
    return 0


def fit(messages: list[Message], limit: int) -> tuple[list[Message], int]:
    """The messages to send, and the context to try first."""
    while len(messages) > 1 and _context_for(messages) > min(limit, CONTEXT_FOR_HISTORY):
        messages = messages[2:]
    return messages, min(limit, _context_for(messages))


def chat_request(model: str, messages: list[Message], context: int) -> dict[str, Any]:
    return {
        "model": model,
        "messages": [message.model_dump() for message in messages],
        "options": {"num_ctx": context},
        "stream": False,
        "truncate": False,
        "shift": False,
    }


def is_overflow(status: int, text: str) -> bool:
    """Whether a refusal says that the prompt does not fit. The wording differs between versions."""
    return status >= 400 and "exceeds the" in text and "context" in text


def ran_out(reply: dict[str, Any], context: int) -> bool:
    """Before 0.12.6 it ignores `truncate` and `shift`, and only its counts show that text was dropped."""
    return bool(reply.get("prompt_eval_count", 0) + reply.get("eval_count", 0) >= context)


def _context_for(messages: list[Message]) -> int:
    """A power of two, since each new size makes Ollama load the model again."""
    tokens = sum(len(message.content.encode()) for message in messages) // BYTES_PER_TOKEN + ANSWER_TOKENS
    return max(SMALLEST_CONTEXT, 1 << (tokens - 1).bit_length())
