"""A scripted debate, whose seats take their turns through different nodes."""

from council_gateway.cli.demo.nodes import DemoNode

ROOM = "token-storage"
QUESTION = "Where should the browser keep the refresh token? (scripted example)"
SEATS = ("scripted-planner", "scripted-reviewer", "scripted-lead")
# What each seat says in each round. The last is the chair.
ROUNDS = (
    (
        "In **local storage**. Every tab can read it, and it works across our two domains.",
        "In an **HttpOnly cookie**. Any injected script can read local storage and send the token away.",
        "Both want one sign-in for all tabs. Still open: can a cookie serve both domains?\nVERDICT: continue",
    ),
    (
        "A cookie will do if the API moves under the app's domain. That is about a week's work.",
        "The move is worth it. With `SameSite=Strict` and an `Origin` check, forged requests fail too.",
        "**Keep it in an HttpOnly cookie.**\n\n"
        "- Agreed: scripts must not read the token, so the API moves under the app's domain.\n"
        "- Still disputed: whether the move has to come before launch.\nVERDICT: done",
    ),
)


def hold_debate(*nodes: DemoNode) -> None:
    *participants, chair = SEATS
    nodes[0].client.start_debate(QUESTION, participants, chair, room_id=ROOM)
    for speeches in ROUNDS:
        for node, seat, speech in zip(nodes, SEATS, speeches, strict=True):
            turn = node.client.next_turn(author=seat, room_id=ROOM)
            node.client.submit_turn(str(turn.turn_id), speech, author=seat)
