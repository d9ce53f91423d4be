from council_gateway.render.advice import abridged, explained
from council_gateway.render.document import Block, Document, renders
from council_gateway.render.text import count, inline, name, names, quoted, when
from council_node.features.guides.operations import LoadedGuides, load_resources
from council_node.features.skills.operations import (
    QuerySkillsRegistry,
    SkillCatalogue,
    SkillRegistered,
    query_skills_registry,
    register_skill,
)
from council_node.features.skills.table import Skill


@renders(register_skill)
def _registered(result: SkillRegistered) -> str:
    return f"{result.outcome.capitalize()} skill {name(result.name)}."


@renders(query_skills_registry)
def _skills(found: SkillCatalogue, args: QuerySkillsRegistry) -> Document | str:
    if args.name:
        return _in_full(found.skills[0])
    if not found.skills:
        return explained("No skills found. Add one with register_skill.")
    lead = Block(f"Found {count(found.total, 'skill')}. Pass a name to read one.", key="lead")
    return Document(["" if args.page else lead, *(Block(_line(it), key=it.name) for it in found.skills)])


def _line(skill: Skill) -> str:
    parts = [
        f"- **{name(skill.name)}** ({name(skill.project) if skill.project else 'all projects'})",
        inline(skill.description),
        skill.when_to_use and f"when: {inline(skill.when_to_use)}",
        f"tags: {names(skill.tags)}" if skill.tags else "",
    ]
    return " · ".join(filter(None, parts))


def _in_full(skill: Skill) -> Document:
    details = {
        "Description": inline(skill.description),
        "When to use": inline(skill.when_to_use),
        "Project": inline(skill.project) or "all projects",
        "Tags": names(skill.tags),
        "Source": inline(skill.source),
        "Updated": when(skill.updated_at),
    }
    lines = [f"- **{label}:** {value}" for label, value in details.items() if value]
    return Document([f"# Skill {name(skill.name)}", *lines, skill.content and quoted(skill.content)])


@renders(load_resources)
def _guides(loaded: LoadedGuides) -> Document:
    if loaded.text:
        text = abridged(whole := loaded.text.strip())
        return Document([text, "" if text == whole else "_(Parts about tools that you lack are left out.)_"])
    index = [f"- {guide.uri}: {guide.description}" for guide in loaded.guides]
    return Document(["To read a guide, pass its uri:", *index])
