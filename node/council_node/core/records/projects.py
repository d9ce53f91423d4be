"""Records that belong to a project follow it when it is renamed."""

from council_node.core.records.table import field
from council_node.core.transaction import Where, Writing
from council_node.features.notebooks.table import NOTEBOOKS
from council_node.features.skills.table import SKILLS


def rename_project_in_records(tx: Writing, old: str, new: str) -> int:
    """Return how many skills and notebooks moved."""
    in_project = Where.of(f"{field('project')} = ?", old)
    skills, notebooks = SKILLS.select(tx, in_project), NOTEBOOKS.select(tx, in_project)
    for skill in skills:
        SKILLS.put(tx, skill.name, skill.model_copy(update={"project": new}))
    for notebook in notebooks:
        NOTEBOOKS.put(tx, notebook.id, notebook.model_copy(update={"project": new}))
    return len(skills) + len(notebooks)
