from typing import Literal

from council_node.base.model import Model

Relation = Literal["refines", "contradicts", "implements", "duplicates", "depends-on", "relates", "informs"]
Direction = Literal["in", "out"]


class MessageLink(Model):
    from_id: str
    to_id: str
    # A typed relation, or one of reply, supersedes, revises and revised_by, which have no link id.
    relation: str
    link_id: str | None = None
    author: str = ""
