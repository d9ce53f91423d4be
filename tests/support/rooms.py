"""A room of a test's own, on a shared node."""

from tests.support.nodes import unique


class Room:
    def __init__(self, node, **details):
        self.node = node
        self.id = details.pop("id", None) or unique()
        node.call("create_room", id=self.id, **details)

    def post(self, message, author="claude", **more):
        """Return the new message's id."""
        return self.call("post_to_room", author=author, message=message, **more)["message_id"]

    def call(self, tool, /, **arguments):
        return self.node.call(tool, room_id=self.id, **arguments)

    def say(self, tool, /, **arguments):
        return self.node.say(tool, room_id=self.id, **arguments)

    def details(self):
        return self.call("read_room")["room"]

    def texts(self, **arguments):
        """The messages of the transcript's first page, without its pin."""
        [transcript] = self.call("read_transcript", **arguments)["transcripts"]
        return [message["content"] for message in transcript["messages"]]

    def found(self, query=None, **arguments):
        return [hit["text"] for hit in self.call("search_messages", query=query, **arguments)["hits"]]
