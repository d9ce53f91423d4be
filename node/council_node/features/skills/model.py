from datetime import datetime

from council_node.base.model import Model


class Skill(Model):
    name: str
    description: str = ""
    when_to_use: str = ""
    # Left empty in a catalogue.
    content: str = ""
    # Empty for a skill that serves every project.
    project: str = ""
    tags: list[str] = []
    source: str = ""
    created_at: datetime
    updated_at: datetime
