"""Records as the word index sees them.

The index keeps no text, so removing a record means computing its words again: a change to what these
functions return needs a migration that rebuilds the index.
"""

from council_node.store.words import indexed, scope_token

# Long tool output is mostly files and listings. What ran stands at its start, and how it went at its end.
TOOL_HEAD, TOOL_TAIL = 1500, 500


def record_words(role: str, text: str) -> str:
    if role == "tool" and len(text) > TOOL_HEAD + TOOL_TAIL:
        text = f"{text[:TOOL_HEAD]}\n{text[-TOOL_TAIL:]}"
    return indexed(text)


def conversation_token(conversation_id: str) -> str:
    return scope_token("conversation", conversation_id)


def role_token(role: str) -> str:
    return scope_token("role", role)


def record_scope(conversation_id: str, role: str) -> str:
    return f"{conversation_token(conversation_id)} {role_token(role)}"
