from typing import Annotated

from council_node.base.errors import Conflict, NotFound
from council_node.base.model import Model, Result
from council_node.core.arguments import Name, Unlisted, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Writing
from council_node.features.embeddings import table
from council_node.features.embeddings.corpus import MESSAGES, Corpus
from council_node.features.embeddings.indexer import Indexer
from council_node.features.embeddings.table import EmbeddingCoverage


class RegenerateEmbeddings(Write):
    full: bool = False
    """Redo all, not just gaps."""
    node: Annotated[Name | None, Unlisted] = None
    """Another node's name or id, to embed its messages instead."""


class Requeued(Model):
    started: bool


class EmbeddingJob(Result, EmbeddingCoverage):
    # False if one was already under way.
    started: bool
    full: bool
    model: str
    # Why the embedder last failed, if it has not worked since.
    error: str | None = None


@step()
def requeue_embeddings(tx: Writing, args: RegenerateEmbeddings) -> Requeued:
    started = args.full or not MESSAGES.has_work(tx)
    for corpus in tx.hooks(Corpus):
        corpus.retry_refused(tx)
        if args.full:
            corpus.outdate(tx)
    tx.emit("embeddings.requeued")
    return Requeued(started=started)


@tool(Access.MANAGE, "hub", examples=[{}])
async def regenerate_embeddings(
    ctx: Context, args: RegenerateEmbeddings, indexer: Indexer | None
) -> EmbeddingJob:
    """Embed this node's messages in the background, if semantic search misses some. Reports coverage."""
    if args.node:
        there = args.model_copy(update={"node": None})
        return await ctx.call(regenerate_embeddings, there, on=_node_id(ctx, args.node))
    if indexer is None:
        raise Conflict(
            f"Node {ctx.identity.name} has no embedder. Install council-mesh[semantic] or set "
            "COUNCIL_OLLAMA_URL, and leave COUNCIL_EMBEDDINGS on."
        )
    requeued = await ctx.call(requeue_embeddings, args)
    indexer.wake()
    return EmbeddingJob(
        **(await ctx.read(table.coverage)).model_dump(),
        started=requeued.started,
        full=args.full,
        model=indexer.embedder.name,
        error=indexer.trouble,
    )


def _node_id(ctx: Context, wanted: str) -> str:
    matches = [node for node in ctx.cluster.status().nodes if wanted in (node.id, node.node)]
    if not matches:
        raise NotFound(f"This node knows no node {wanted!r}. See cluster_status.")
    return min(matches, key=lambda node: node.state != "alive").id
