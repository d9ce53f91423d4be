from tests.support.nodes import unique

DAY = 86_400


class Debate:
    """A debate on `owner`, with seats of its own. No deadline passes unless a test asks for one."""

    def __init__(self, owner, seats=2, *, stances=(), **terms):
        self.owner = owner
        self.seats, self.chair = [unique("seat") for _ in range(seats)], unique("chair")
        participants = [*map(":".join, zip(self.seats, stances, strict=False)), *self.seats[len(stances) :]]
        terms = {"question": "Which queue?", "round_seconds": DAY} | terms
        self.id = owner.call("start_debate", participants=participants, chair=self.chair, **terms)["room_id"]

    def turn(self, seat, **options):
        return self.owner.call("next_turn", author=seat, room_id=self.id, **options)

    def submit(self, seat, message, **options):
        turn_id = self.turn(seat)["turn_id"]
        return self.owner.call("submit_turn", turn_id=turn_id, author=seat, message=message, **options)

    def all_answer(self, text="view"):
        for number, seat in enumerate(self.seats):
            self.submit(seat, f"{text} {number}")

    def status(self):
        return self.owner.call("debate_status", room_id=self.id)

    def control(self, action):
        return self.owner.call("control_debate", room_id=self.id, action=action)

    def room(self):
        return self.owner.call("get_or_create_room", id=self.id, last_n=50)
