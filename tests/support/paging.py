import json
import re

CONTINUATION = re.compile(r"^There is more\. Continue with: (\w+) (\{.*\})$", re.MULTILINE)
MAX_PAGES = 500


def pages(node, tool, /, **arguments):
    """Each reply that an agent gets by making the call that the last one gave it."""
    for _ in range(MAX_PAGES):
        reply = node.say(tool, **arguments)
        assert not reply.is_error, reply.text
        assert len(reply.text.encode()) <= 24_000
        yield reply
        if not (more := CONTINUATION.search(reply.text)):
            assert "next_page" not in (reply.footer or {})
            return
        tool, arguments = more[1], json.loads(more[2])
        assert reply.footer["next_page"] == arguments["page"]
    raise AssertionError("The continuations do not end")
