from council_gateway.render.document import Document, renders
from council_gateway.render.text import count, inline, name
from council_node.features.embeddings.operations import EmbeddingJob, regenerate_embeddings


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
