from typing import Literal

from council_node.base import clock
from council_node.base.errors import InvalidArgument, RecordNotFound
from council_node.base.model import PagedResult, Result
from council_node.core.arguments import Body, Name, Paged, Project, Tags, Text, Write
from council_node.core.audit import table as audit
from council_node.core.batches import distinct, page_of
from council_node.core.caller import Access
from council_node.core.operation import tool
from council_node.core.records.table import field
from council_node.core.transaction import Reading, Where, Writing, json_list
from council_node.features.skills.table import SKILLS, Skill

MOST_WORDS = 64
_SEARCHED = " || char(10) || ".join(map(field, ("name", "description", "when_to_use", "content")))


class RegisterSkill(Write):
    name: Name
    description: Text = ""
    when_to_use: Text = ""
    content: Body = ""
    project: Project | None = None
    """Omit for all projects."""
    tags: Tags = []
    source: Text = ""
    remove: bool = False


class QuerySkillsRegistry(Paged):
    query: Text | None = None
    name: Name | None = None
    project: Project | None = None
    tag: Name | None = None


class SkillRegistered(Result):
    name: str
    outcome: Literal["registered", "replaced", "removed"]


class SkillCatalogue(PagedResult):
    skills: list[Skill]
    total: int


@tool(
    Access.WRITE_SHARED,
    "hub",
    destructive=True,
    examples=[
        {
            "name": "rotate-keys",
            "description": "Rotate the signing keys without logging anyone out.",
            "when_to_use": "A key leaked, or is a year old.",
            "content": "1. Publish the new key.\n2. Sign with it.\n3. Drop the old key a day later.",
            "tags": ["auth"],
        }
    ],
)
def register_skill(tx: Writing, args: RegisterSkill) -> SkillRegistered:
    """Share a reusable playbook with agents on every node. The same name again replaces every field."""
    if not args.name:
        raise InvalidArgument("Parameter 'name' must not be blank.", parameter="name")
    if args.remove:
        tx.caller.require(Access.MANAGE, "Removing a skill")
        audit.record(tx, "remove_skill", args.name)
        SKILLS.delete(tx, _require_skill(tx, args.name).name)
        return SkillRegistered(name=args.name, outcome="removed")
    earlier, now = SKILLS.get(tx, args.name), clock.to_datetime(tx.now)
    fields = args.model_dump(exclude={"request_id", "remove"}, exclude_none=True)
    SKILLS.put(
        tx, args.name, Skill(**fields, created_at=earlier.created_at if earlier else now, updated_at=now)
    )
    return SkillRegistered(name=args.name, outcome="replaced" if earlier else "registered")


@tool(Access.READ_SHARED, "hub", examples=[{"query": "signing keys", "project": "shop"}])
def query_skills_registry(tx: Reading, args: QuerySkillsRegistry) -> SkillCatalogue:
    """Look for a playbook before you work a task out anew. Lists skills; with name, gives one in full."""
    if args.name:
        return SkillCatalogue(skills=[_require_skill(tx, args.name)], total=1)
    where = Where()
    if words := distinct((args.query or "").casefold().split()):
        if len(words) > MOST_WORDS:
            raise InvalidArgument(f"Parameter 'query' takes at most {MOST_WORDS} words.", parameter="query")
        where.add(
            f"""(WITH skill AS MATERIALIZED (SELECT casefold({_SEARCHED}) AS text)
                 SELECT min(instr(skill.text, word.value)) FROM skill, json_each(?) word)""",
            json_list(words),
        )
    where.given(f"{field('project')} IN (?, '')", args.project)
    where.given(
        "EXISTS (SELECT 1 FROM json_each(c.body, '$.tags') WHERE casefold(value) = casefold(?))", args.tag
    )
    found = [skill.model_copy(update={"content": ""}) for skill in SKILLS.select(tx, where)]
    skills, next_page = page_of(found, args.page, lambda skill: len(skill.description + skill.when_to_use))
    return SkillCatalogue(skills=skills, total=len(found), next_page=next_page)


def _require_skill(tx: Reading, name: str) -> Skill:
    if skill := SKILLS.get(tx, name):
        return skill
    raise RecordNotFound(f"skill {name!r}", "query_skills_registry without a name lists them.")
