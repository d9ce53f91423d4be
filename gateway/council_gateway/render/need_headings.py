"""One line for each kind of item that needs a person. The command line uses it too, so it imports nothing."""

HEADINGS = {
    "question": "{who} asks in {room}",
    "mention": "{who} mentioned you in {room}",
    "reply": "{who} replied to you in {room}",
    "stopped": "{room} is waiting for a person",
    "returned": "Your post to {room} could not be delivered",
    "debate": "The debate {room} has ended",
}
