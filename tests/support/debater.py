"""A stand-in for a `command` agent. It says its line, and as the chair sums up."""

import argparse
import json
import os
import sys
import time
from pathlib import Path

LONGEST_HOLD = 200


def command(says, *options):
    return [sys.executable, "-I", "-S", __file__, "--says", says, *map(str, options)]


def write_agents(data_dir, **agents):
    """Each is a command, or the settings of another kind."""
    data_dir.mkdir(parents=True, exist_ok=True)
    lines = []
    for name, agent in agents.items():
        settings = agent if isinstance(agent, dict) else {"kind": "command", "command": agent}
        lines += [f"[agents.{name}]", *(f"{key} = {json.dumps(value)}" for key, value in settings.items())]
    (data_dir / "agents.toml").write_text("\n".join(lines))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--says")
    parser.add_argument("--verdict", default="done")
    parser.add_argument("--seconds", type=float, default=0)
    parser.add_argument(
        "--hold", type=Path, help="Write the process id here, and wait until the file is gone."
    )
    parser.add_argument("--fail", action="store_true")
    parser.add_argument("--resume")
    parser.add_argument("prompt", nargs="?")
    args = parser.parse_args()
    prompt = args.prompt or sys.stdin.read()
    if args.fail:
        sys.exit(args.says)
    if args.hold and args.hold.exists():
        args.hold.write_text(str(os.getpid()))
        deadline = time.monotonic() + LONGEST_HOLD
        while args.hold.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
    if "VERDICT:" in prompt:
        print(f"In sum: {args.says}\nVERDICT: {args.verdict}")
    else:
        time.sleep(args.seconds)
        print(args.says + (f" (resumed {args.resume})" if args.resume else ""))
    if args.prompt:
        print("[session_id: talk-1]")


if __name__ == "__main__":
    main()
