"""The conversation of `council cookie rotate` and `council evict`."""

import sys
import time

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation
from council_gateway.cli.commands.ownership import adopt_rooms
from council_node.admin.rotation.model import CookieRotated, LeftOutNode

DEATH_WAIT = 30.0  # Only the rooms of a node that counts as dead can be adopted.


def rotate_cookie(run: Invocation, evict: list[str], yes: bool) -> CookieRotated:
    with run.client() as client:
        plan = CookieRotated.model_validate(client.call("rotate_cookie", {"evict": evict, "dry_run": True}))
        _show_plan(plan, run.as_json)
        if not yes:
            if run.as_json:
                terminal.say_json(plan)
            if run.as_json or not sys.stdin.isatty():
                raise terminal.Failed("Nothing was changed. If every node that remains is yours, add --yes.")
            typer.confirm("Are all of these yours, and should they get a new cookie?", abort=True, err=True)
        result = CookieRotated.model_validate(
            client.call("rotate_cookie", {"evict": evict, "plan": plan.plan})
        )
    if run.as_json:
        terminal.say_json(result)
    else:
        _show_result(result)
    return result


def offer_adoption(run: Invocation, node: LeftOutNode, *, ask: bool) -> None:
    if not (
        ask and typer.confirm(f"Look for mirrors of the rooms of {node.node!r}, to adopt them?", err=True)
    ):
        terminal.say(f"To keep the public rooms of {node.node}, run `council adopt {node.id}`.")
        return
    deadline = time.monotonic() + DEATH_WAIT
    with run.client() as client:
        while time.monotonic() < deadline and any(
            it.id == node.id and it.state in ("alive", "suspect") for it in client.cluster_status().nodes
        ):
            time.sleep(0.5)
    adopt_rooms(run, node.id, yes=False)


def _show_plan(plan: CookieRotated, as_json: bool) -> None:
    for node in plan.left_out:
        if node.reason != "evicted":
            terminal.warn(f"Node {node.node} ({node.id}) will be shut out: {node.explanation}.")
    if as_json:
        return
    for node in plan.left_out:
        if node.reason == "evicted":
            terminal.say(f"To be evicted: {node.node} ({node.id}).")
    if plan.revoked_keys:
        terminal.say(f"Keys to be revoked: {', '.join(plan.revoked_keys)}.")
    rows = [[it.node, it.id, it.key, "away" if it.away else "alive"] for it in plan.remaining]
    terminal.say_table(["Remains", "Id", "Key", "State"], rows)


def _show_result(result: CookieRotated) -> None:
    terminal.say(f"Changed the cookie on {', '.join(it.node for it in result.remaining if not it.away)}.")
    if away := [it.node for it in result.remaining if it.away]:
        terminal.say(f"Yet to catch up, which they do by themselves: {', '.join(away)}.")
    if result.left_out:
        terminal.say(f"Shut out: {', '.join(it.node for it in result.left_out)}.")
    if result.revoked_keys:
        terminal.say(f"Revoked keys: {', '.join(result.revoked_keys)}.")
    for note in result.notes:
        terminal.warn(note)
