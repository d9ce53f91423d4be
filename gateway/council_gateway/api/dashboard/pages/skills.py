"""The catalogue of skills. The address names those that are open, so only their content is read."""

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.features.skills.operations import query_skills_registry

MAX_OPEN = 20


@page("/skills")
async def skills(visit: Visit) -> Response:
    filters = {name: visit.query.get(name, "") for name in ("query", "project", "tag")}
    catalogue = await visit.call(query_skills_registry, **filters, page=visit.query.get("page"))
    opened = {}
    for name in visit.query.getlist("open")[-MAX_OPEN:]:
        if name.strip() and (found := await visit.attempt(query_skills_registry, name=name)):
            opened[name] = found.skills[0]
    return await visit.render("skills.html", catalogue=catalogue, filters=filters, opened=opened)
