"""Skills are records, keyed by name across all projects."""

from datetime import datetime

from council_node.base.model import Model
from council_node.core.records.table import Kind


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


SKILLS = Kind("skill", Skill)
