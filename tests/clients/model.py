"""A stand-in for three vendors' model endpoints. It answers "Done." and logs each request as a line.

Asked to "write-a-note", it first has Codex try to.

Usage: model.py PORT LOG.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TEXT = "Done."
USAGE = {"input_tokens": 1, "output_tokens": 1}
ANTHROPIC = [
    {
        "type": "message_start",
        "message": {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": USAGE},
    },
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": TEXT}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": USAGE},
    {"type": "message_stop"},
]
OPENAI = [
    {"type": "response.created", "response": {"id": "r"}},
    {
        "type": "response.output_item.done",
        "item": {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": TEXT}]},
    },
    {"type": "response.completed", "response": {"id": "r"}},
]
PATCH = "*** Begin Patch\n*** Add File: note.txt\n+Hello\n*** End Patch"
WRITE = {
    "type": "custom_tool_call",
    "call_id": "c",
    "name": "exec",
    "input": f"text(await tools.apply_patch({json.dumps(PATCH)}))",
}
GOOGLE = [{"candidates": [{"content": {"role": "model", "parts": [{"text": TEXT}]}, "finishReason": "STOP"}]}]
STREAMS = {"/messages": ANTHROPIC, "/responses": OPENAI, ":streamGenerateContent": GOOGLE}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        events = next((events for end, events in STREAMS.items() if path.endswith(end)), None)
        if not events:
            self.send_error(404)
            return
        if events is OPENAI and "write-a-note" in json.dumps(json.loads(request)["input"][-1]):
            events = [OPENAI[0], OPENAI[1] | {"item": WRITE}, OPENAI[2]]
        with Path(sys.argv[2]).open("a") as log:
            log.write(json.dumps(json.loads(request)) + "\n")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Model) as server:
        print("ready", flush=True)
        server.serve_forever()
