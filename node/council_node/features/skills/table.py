"""Skills are records, keyed by name across all projects."""

from council_node.core.records.table import Kind
from council_node.core.transaction import Reading, Writing
from council_node.features.skills.model import Skill

SKILLS = Kind("skill", Skill)


def find_skill(tx: Reading, name: str) -> Skill | None:
    return SKILLS.get(tx, name)


def save_skill(tx: Writing, skill: Skill) -> None:
    SKILLS.put(tx, skill.name, skill)
