"""`council demo`: three real nodes, a scripted conversation, and an invitation to join it."""

import time

from council_gateway.cli import boards, views
from council_gateway.cli.demo import board, debate
from council_gateway.cli.demo.nodes import DemoNode, Interrupted, running_mesh
from council_gateway.cli.terminal import Failed, Styled, note, say

ROOM = "api-auth-redesign"


def run_demo(*, stay: bool) -> None:
    note("Starting three nodes on this machine...")
    try:
        with running_mesh("laptop", "desktop", "server") as nodes:
            _converse(*nodes)
            if stay:
                _invite(*nodes)
                while any(node.running for node in nodes):
                    time.sleep(0.5)
                raise Failed("All three nodes have stopped.")
    except Interrupted:
        note()
    note("The nodes are stopped and their folder is removed.")


def _converse(laptop: DemoNode, desktop: DemoNode, server: DemoNode) -> None:
    say(Styled("The nodes are real. The conversation is scripted: no model wrote it just now.", "bold"))

    _scene(f"An agent on {laptop.name} opens a room and thinks aloud.")
    laptop.client.create_room(
        ROOM, topic="Replace sessions with tokens (scripted example)", tags=["scripted"]
    )
    thought = laptop.client.post_to_room(
        ROOM,
        "Sessions tie each user to one API server. I propose 15-minute access tokens plus refresh tokens.",
        author="scripted-planner",
        message_type="thought",
    )
    _show_newest(laptop)

    _scene(f"An agent on {desktop.name} reviews it. Its node forwards the post to the room's owner.")
    review = desktop.client.post_to_room(
        ROOM,
        "Sound, if refresh tokens rotate on every use. Otherwise a stolen one works for ever.",
        author="scripted-reviewer",
        message_type="review",
        reply_to=thought.handle,
    )
    _show_newest(desktop)

    _scene(f'An agent on {server.name} searches the whole cluster for "refresh tokens".')
    for hit in server.client.search_messages(query="refresh tokens", cluster_wide=True).hits:
        views.show_hit(hit)

    _scene("It records the decision and resolves the room.")
    server.client.post_to_room(
        ROOM,
        "Decided: 15-minute access tokens, and refresh tokens that rotate on every use.",
        author="scripted-lead",
        message_type="decision",
        reply_to=review.handle,
        pin=True,
    )
    server.client.signal_status(ROOM, "resolved")
    _show_newest(server)

    _scene(f"The three debate for two rounds, each through its own node: {debate.QUESTION}")
    debate.hold_debate(laptop, desktop, server)
    if final := desktop.client.debate_status(debate.ROOM).final:
        views.show_message(desktop.client.get_messages(message_ids=[final.message_id]).messages[0])

    _scene(f"The lead, on {server.name}, puts the work on a board.")
    board.plan_job(server)
    boards.show_tasks(boards.read_tasks(laptop.client, room_id=board.ROOM))
    _scene(f"Workers on {laptop.name} and {desktop.name} take the tasks as they come free.")
    board.do_job(laptop, desktop)
    say()
    boards.show_tasks(boards.read_tasks(laptop.client, room_id=board.ROOM))
    say()
    views.show_rooms(server.client.list_rooms(cluster_wide=True).rooms)


def _scene(text: str) -> None:
    say()
    say(Styled(f"> {text}", "green"))


def _show_newest(node: DemoNode) -> None:
    views.show_message(node.client.read_room(ROOM, include_last_n=1).messages[-1])


def _invite(laptop: DemoNode, desktop: DemoNode, server: DemoNode) -> None:
    _scene("Read the debate and the board in a browser:")
    say(f"    {desktop.client.url}/rooms/{debate.ROOM}")
    say(f"    {desktop.client.url}/tasks")
    _scene("Your turn. Connect an agent to any node:")
    for node in laptop, desktop, server:
        say(f"    {node.name:<8} {node.client.url}/mcp  (process {node.pid})")
    say()
    say(f"    claude mcp add --transport http council-demo {desktop.client.url}/mcp")
    _scene("Or, in another terminal:")
    for command in (
        f"export COUNCIL_URL={server.client.url}",
        "council status",
        "council tasks",
        f"council read {ROOM}",
        f"council post {ROOM} 'What about logout?'",
        f"kill {desktop.pid}  # stops {desktop.name}; the others carry on",
        "council search --cluster-wide logout",
    ):
        say(f"    {command}")
    say()
    say("Press Ctrl-C to stop the nodes and remove their data.")
