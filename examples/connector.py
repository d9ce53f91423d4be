#!/usr/bin/env python3
"""A seat in a debate: COUNCIL_KEY=KEY python3 connector.py URL ROOM PROGRAM [ARGUMENT...]"""

import contextlib
import http.client
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid

if len(sys.argv) < 4 or not os.environ.get("COUNCIL_KEY"):
    sys.exit(__doc__)
URL, ROOM, *PROGRAM = sys.argv[1:]
if not URL.startswith(("http://", "https://")):
    sys.exit(f"URL must begin with http:// or https://, unlike {URL!r}.")
if not shutil.which(PROGRAM[0]):
    sys.exit(f"{PROGRAM[0]} is not installed, or is not executable.")
KEY = os.environ.pop("COUNCIL_KEY").strip()
HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}


def answer(prompt: str) -> str:
    """Put your own model here. This gives the prompt to PROGRAM on stdin."""
    done = subprocess.run(PROGRAM, input=prompt.encode(), stdout=subprocess.PIPE, timeout=600, check=True)
    return done.stdout.decode(errors="replace").strip()


def call(tool: str, **arguments: object) -> dict:
    """Repeats the call through any outage. Raises ValueError if what it sent is refused."""
    request = urllib.request.Request(
        f"{URL.rstrip('/')}/api/v1/{tool}", json.dumps(arguments).encode(), HEADERS
    )
    while True:
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            if error.code in (400, 409, 413):
                raise ValueError(error.read().decode()) from None
            if error.code < 500 and error.code != 429:
                sys.exit(f"Refused with {error.code}: {error.read()!r}")
            print(f"Retrying after {error.code}", file=sys.stderr)
        except (OSError, http.client.HTTPException) as error:
            print(f"Retrying after {error!r}", file=sys.stderr)
        time.sleep(2)


while not (turn := call("next_turn", room_id=ROOM, wait_seconds=25))["ended"]:
    if turn_id := turn["turn_id"]:
        # The request id makes it safe to repeat a submission whose reply was lost.
        try:
            call("submit_turn", turn_id=turn_id, message=answer(turn["prompt"]), request_id=uuid.uuid4().hex)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            print(f"Round {turn['round']} failed: {error!r}", file=sys.stderr)
            with contextlib.suppress(ValueError):  # The turn has closed.
                call("submit_turn", turn_id=turn_id, message=type(error).__name__, failed=True)
