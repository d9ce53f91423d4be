"""A matter on a test node."""

from tests.support.nodes import unique


class Matter:
    def __init__(self, node, **details):
        self.node, self.name = node, unique("Topic")
        self.id = node.call("create_matter", name=self.name, **details)["matter"]["id"]

    def call(self, tool, /, **arguments):
        return self.node.call(tool, matter=self.name, **arguments)

    def note(self, kind, topic, body, author="claude", **more):
        return self.call("remember", kind=kind, topic=topic, body=body, author=author, **more)["note_id"]

    def brief(self, node=None):
        return (node or self.node).call("continue_matter", query=f"continue the {self.name}")

    def key(self):
        return self.node.call("add_key", name=unique("cloud"), matters=[self.name])


def bodies(notes):
    return [note["body"] for note in notes]
