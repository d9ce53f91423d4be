"""A scripted worker, run as a process: it takes a project's tasks until all are done, and logs what it is told.

Arguments: the node's address, its session's name, its log file, and which of its tasks takes too long.
"""

import json
import sys
import time
import uuid
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path

PROJECT, REPO = "shop", "example.org/shop"
TTL_SECONDS = 4
WORK_SECONDS = 0.05
GIVES_UP_AFTER = 180


def main(address, name, path, slow_task):
    deadline = time.monotonic() + GIVES_UP_AFTER
    headers = {"Content-Type": "application/json", "Council-Session": name, "Council-Session-Name": name}

    def log(event, **facts):
        with Path(path).open("a") as file:
            file.write(json.dumps({"event": event, "worker": name, "at": time.time(), **facts}) + "\n")

    def call(tool, **arguments):
        """Repeats the request until it has an answer that stands."""
        body = json.dumps({"author": "worker", "request_id": str(uuid.uuid4()), **arguments})
        while time.monotonic() < deadline:
            connection = HTTPConnection(address, timeout=60)
            try:
                connection.request("POST", f"/api/v1/{tool}", body, headers)
                answer = json.load(connection.getresponse())
            except (OSError, HTTPException, ValueError):
                answer = {"error": {"code": "busy"}}
            finally:
                connection.close()
            error = answer.get("error", {"code": None})
            if error["code"] in (None, "conflict"):
                return answer
            if error["code"] not in ("busy", "owner_unreachable", "outcome_unknown"):
                assert "did not answer" in error["message"], error
            time.sleep(0.3)
        sys.exit("Gave up")

    tasks = count(1)
    while True:
        taken = call("take_task", project=PROJECT, repo=REPO, wait_seconds=3, ttl_seconds=TTL_SECONDS)
        if taken["reason"] == "done":
            return
        if taken["task_id"]:
            is_slow = next(tasks) == int(slow_task)
            log("took", slow=is_slow, **taken)
            time.sleep(TTL_SECONDS + 1 if is_slow else WORK_SECONDS)
            log("stopped", claim_id=taken["claim_id"])
            answer = call("update_task", task_id=taken["task_id"], state="done", outcome=f"By {name}")
            log("late" if "error" in answer else "finished", task_id=taken["task_id"])


if __name__ == "__main__":
    main(*sys.argv[1:])
