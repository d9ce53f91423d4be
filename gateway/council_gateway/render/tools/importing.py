from council_gateway.render.document import Document, renders
from council_gateway.render.text import inline, name, names
from council_node.admin.importing.model import ImportReport
from council_node.admin.importing.operations.start import import_council_hub


@renders(import_council_hub)
def _report(report: ImportReport) -> Document | str:
    if report.state == "none":
        return "This node has imported nothing since it started."
    lead = {
        "running": f"Still importing {name(report.source)}. Call again without a path to follow it.",
        "done": f"Imported {name(report.source)}.",
        "failed": f"The import failed. {inline(report.error or '')}",
    }[report.state]
    return Document(
        [
            lead,
            *(
                f"- {table}: {count.found} found, {count.added} added, {count.known} imported before"
                for table, count in report.counts.items()
            ),
            *(f"- The {one.kind} {name(one.source_id)} is {name(one.id)} here." for one in report.renamed),
            *(f"- {odd.description} {odd.count}, such as {names(odd.examples)}" for odd in report.oddities),
        ],
        {"state": report.state},
    )
