from council_gateway.render.document import Document, renders
from council_gateway.render.text import count, inline, name, names
from council_node.admin.backups.operations import back_up_node
from council_node.admin.backups.taking import NOT_HELD, BackupTaken
from council_node.admin.importing.model import ImportReport
from council_node.admin.importing.operations.start import import_council_hub
from council_node.features.embeddings.operations import EmbeddingJob, regenerate_embeddings
from council_node.features.notifications.operations import NotificationsTried, try_notifications


@renders(back_up_node)
def _taken(backup: BackupTaken) -> str:
    return f"Wrote {backup.size_bytes:,} bytes to {name(backup.path)}. {NOT_HELD}"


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


@renders(regenerate_embeddings)
def _job(job: EmbeddingJob) -> Document:
    if job.msg_indexed == job.msg_total:
        state = "Nothing is left to embed"
    elif job.started:
        state = f"Embedding {'everything again' if job.full else 'what is missing'} in the background"
    else:
        state = "Embedding is already under way"
    return Document(
        [
            f"{state}: {job.msg_indexed} of {count(job.msg_total, 'message')} done, with {name(job.model)}.",
            f"The last attempt failed, and is being repeated: {inline(job.error)}." if job.error else "",
        ],
        footer=job.model_dump(exclude={"warnings"}, exclude_none=True),
    )


@renders(try_notifications)
def _notifications_tried(result: NotificationsTried) -> Document:
    lines = [f"- URL {it.position} ({it.scheme}): {it.problem or 'sent'}." for it in result.targets]
    failed = sum(it.problem is not None for it in result.targets)
    return Document([f"This node notifies {name(result.person)}.", *lines], {"failed": failed})
