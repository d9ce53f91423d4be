"""Search by meaning: time and memory on made-up vectors, and what it finds on real ones."""

import asyncio
import re
import sqlite3
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import uvloop
from numpy.typing import NDArray

from benchmarks.report import Report, arguments, positive, repeat
from benchmarks.scale import corpus
from benchmarks.scale.calls import nothing
from benchmarks.scale.load import Request, drive
from benchmarks.scale.unit import unit_server
from council_gateway.adapters.embedders.builtin import BuiltInEmbedder, download
from council_node.core.caller import OPERATOR
from council_node.core.node import Node as Store
from council_node.core.transaction import Writing
from council_node.features.embeddings.corpus import MESSAGES
from council_node.features.embeddings.indexer import EmbeddedQuery
from council_node.features.embeddings.space import PROBES, Space
from council_node.features.search.by_meaning import search_fused
from council_node.features.search.model import Search
from council_node.store.folder import DATABASE_FILE
from tests.support.nodes import Node, Nodes
from tests.support.waiting import wait_until

MODELS = Path(__file__).parents[2] / ".tools" / "huggingface"
TOP, QUERIES = 20, 200
Vectors = NDArray[np.float32]


def embed(texts: Sequence[str]) -> Vectors:
    async def run() -> Vectors:
        embedder = BuiltInEmbedder(download(MODELS)[1].parent)
        try:
            return np.array([np.array((await embedder.embed([text]))[0], np.float32) for text in texts])
        finally:
            await embedder.close()

    return asyncio.run(run())


def new_space() -> Space:
    return Space(BuiltInEmbedder.name, embed(PROBES).tolist(), [MESSAGES])


def make_up_vectors(data_dir: Path, query: str) -> str:
    """Random ones, but the oldest message gets the query's own. Return its id, which a search must find."""
    space = new_space()
    fingerprint, planted = space.pack(embed([PROBES[0], query]).tolist())
    with closing(sqlite3.connect(data_dir / DATABASE_FILE)) as db, db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        db.execute("UPDATE embedding_model SET name = ?, fingerprint = ?", (space.name, fingerprint))
        db.execute(
            """INSERT INTO embeddings (message_key, start, vector)
               SELECT message_key, 0, iif(message_key = 1, ?, randomblob(?)) FROM embedding_backlog""",
            (planted, space.dimension),
        )
        db.execute("DELETE FROM embedding_backlog")
        return str(db.execute("SELECT id FROM messages WHERE key = 1").fetchone()[0])


def megabytes(node: Node) -> float:
    """The most that it has held."""
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure_speed(report: Report, size: int, seconds: float, repeats: int) -> None:
    search = {"query": corpus.word_in(0.01), "semantic": True}
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as made, unit_server() as unit:
        node = made.new()
        corpus.fill(node.data_dir, size)
        planted = make_up_vectors(node.data_dir, str(search["query"]))
        node.start().call("search_messages", **search)
        without = megabytes(node)
        node.stop()
        node.env |= {"COUNCIL_EMBEDDINGS": "1", "COUNCIL_EMBED_MODEL_DIR": str(download(MODELS)[1].parent)}
        node.start().wait_until_checked()
        wait_until(lambda: planted in node.say("search_messages", **search).text, "the vectors", timeout=120)
        request = Request.to_tool("search_messages", search, planted)

        def trial(number: int) -> Iterator[tuple[str, float]]:
            baseline = uvloop.run(drive(unit, nothing, seconds)).per_call
            timing = uvloop.run(drive(node.http_port.address, lambda rng: request, seconds))
            yield "units", timing.per_call / baseline

        report.add(f"Search by meaning, at {size:,}", repeat(trial, repeats)["units"], "units", 50)
        report.add(f"Memory for the model and vectors, at {size:,}", [megabytes(node) - without], "MB", 300)


def real_sentences() -> Iterator[str]:
    """From the docstrings of Python and of the installed packages, each once."""
    seen = set()
    for folder in ("stdlib", "purelib"):
        for file in sorted(Path(sysconfig.get_path(folder)).rglob("*.py")):
            for docstring in re.findall(r'"""(.*?)"""', file.read_text(errors="replace"), re.DOTALL):
                for sentence in re.findall(r"[A-Z][\w ,'()-]{40,200}\.", " ".join(docstring.split())):
                    if sentence not in seen:
                        seen.add(sentence)
                        yield sentence


def real_vectors(count: int) -> Vectors:
    kept = corpus.KEPT_IN / f"sentences-{count}.npy"
    if not kept.exists():
        print(f"Embedding {count:,} sentences to {kept}, once", file=sys.stderr)
        vectors = embed(list(islice(real_sentences(), count)))
        kept.parent.mkdir(exist_ok=True)
        np.save(kept, vectors)
    loaded: Vectors = np.load(kept)
    return loaded


async def shares_found(folder: Path, space: Space, stored: Vectors, queries: Vectors) -> list[float]:
    """For each query, how many of the nearest by exact cosine the node's own search returns, in percent."""

    def fill(tx: Writing) -> None:
        tx.execute(
            """INSERT INTO rooms (uid, id, epoch_node, visibility, created_at, updated_at)
               VALUES ('r', 'r', '', 'public', 0, 0)"""
        )
        for key, vector in enumerate(stored):
            tx.execute(
                """INSERT INTO messages (key, id, handle_length, room_uid, seq, author, type, created_at, content)
                   VALUES (?1, ?1, 8, 'r', ?1, '', 'message', 0, '')""",
                (key,),
            )
            tx.execute(
                "INSERT INTO embeddings (message_key, start, vector) VALUES (?, 0, ?)",
                (key, *space.pack([vector.tolist()])),
            )

    async def found(query: Vectors) -> set[int]:
        asked = EmbeddedQuery(space, space.pack([query.tolist()])[0], min_closeness=0)
        search = Search(query="unmatched", limit=TOP, excerpt=None)
        return {
            int(hit.id)
            for hit in (await node.read(OPERATOR, lambda tx: search_fused(tx, search, asked))).hits
        }

    directions = stored / np.linalg.norm(stored, axis=1, keepdims=True)
    node = await Store.open(folder, "solo")
    try:
        await node.write(OPERATOR, fill)
        for signs in space.signs.values():
            while not await node.read(OPERATOR, signs.catch_up):
                pass
        return [
            100 * len(await found(query) & set(np.argsort(directions @ query)[-TOP:].tolist())) / TOP
            for query in queries
        ]
    finally:
        await node.close()


def measure_recall(report: Report, sentences: int) -> None:
    vectors = real_vectors(sentences + QUERIES)
    vectors = vectors[Random(0).sample(range(len(vectors)), len(vectors))]
    queries, stored = vectors[:QUERIES], vectors[QUERIES:]
    with tempfile.TemporaryDirectory() as folder:
        shares = asyncio.run(shares_found(Path(folder), new_space(), stored, queries))
    missed = 100 - sum(shares) / len(shares)
    report.add(f"Missed of the exact top {TOP}, in {len(stored):,} real sentences", [missed], "%", 5)


def main() -> int:
    parser = arguments(__doc__, repeats=5)
    parser.add_argument("--sizes", type=positive, nargs="+", default=[1_000_000])
    parser.add_argument("--seconds", type=float, default=0.5, help="of each sample; default: %(default)s")
    parser.add_argument("--sentences", type=positive, default=30_000, help="default: %(default)s")
    options = parser.parse_args()
    report = Report("Search by meaning")
    for size in options.sizes:
        measure_speed(report, size, options.seconds, options.repeats)
    measure_recall(report, options.sentences)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
