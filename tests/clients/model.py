"""A stand-in for three vendors' model endpoints. It logs each request as a line, and answers "Done."

A prompt that holds `play-NAME` first has it take the steps in `play-NAME.json` beside the log, one for each
request. A step is `{"tool": NAME, "arguments": {...}}` for one of our tools, `{"shell": COMMAND}`, or
`{"code": JAVASCRIPT}` for Codex. `{"own": NAME, "arguments": ...}` is one of the program's own tools.
With `"after": FILE` it is held back until that file exists.

Usage: model.py PORT LOG.
"""

import json
import re
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TEXT = "Done."
USAGE = {"input_tokens": 1, "output_tokens": 1}
HOLD_SECONDS = 120

plays = {}


def anthropic(step):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": TEXT}
    if step:
        name = f"mcp__council__{step['tool']}" if "tool" in step else step.get("own", "Bash")
        arguments = step["arguments"] if "arguments" in step else {"command": step["shell"]}
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    message = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant", "content": [], "usage": USAGE}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if step else "end_turn"},
            "usage": USAGE,
        },
        {"type": "message_stop"},
    ]


def openai(step):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": TEXT}]}
    if step and step.keys() & {"code", "own"}:
        item = {
            "type": "custom_tool_call",
            "call_id": uuid.uuid4().hex,
            "name": step.get("own", "exec"),
            "input": step.get("code") or step["arguments"],
        }
    elif step:
        named = (
            {"namespace": "mcp__council", "name": step["tool"]}
            if "tool" in step
            else {"name": "exec_command"}
        )
        arguments = json.dumps(step["arguments"] if "tool" in step else {"cmd": step["shell"]})
        item = {"type": "function_call", "call_id": uuid.uuid4().hex, "arguments": arguments, **named}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def google(step):
    part = {"text": TEXT}
    if step:
        name = f"mcp_council_{step['tool']}" if "tool" in step else step.get("own", "run_shell_command")
        arguments = step["arguments"] if "arguments" in step else {"command": step["shell"]}
        part = {"functionCall": {"name": name, "args": arguments}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


VENDORS = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}


def next_step(request, folder):
    named = re.findall(r"play-[0-9a-f]{8}", json.dumps(request))
    if not named:
        return None
    steps = plays.setdefault(named[-1], json.loads((folder / f"{named[-1]}.json").read_text()))
    # A request without tools is the program's own, such as for a title. Code needs none listed.
    step = steps.pop(0) if steps and (request.get("tools") or "code" in steps[0]) else {}
    deadline = time.monotonic() + HOLD_SECONDS
    while "after" in step and not Path(step["after"]).exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return step if step.keys() - {"after"} else None


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        vendor = next((vendor for end, vendor in VENDORS.items() if path.endswith(end)), None)
        if not vendor:
            self.send_error(404)
            return
        request, log = json.loads(body), Path(sys.argv[2])
        with log.open("ab", buffering=0) as file:
            file.write(json.dumps(request | {"path": path, "received_at": time.time()}).encode() + b"\n")
        events = vendor(next_step(request, log.parent))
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
