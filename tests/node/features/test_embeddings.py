import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_gateway.adapters.embedders.builtin import BuiltInEmbedder
from council_node.app import hooks, open_node
from council_node.core.caller import OPERATOR
from council_node.core.transaction import Identity, Reading
from council_node.features.embeddings.chunks import CHUNK_BYTES, chunks_of
from council_node.features.embeddings.corpus import MESSAGES
from council_node.features.embeddings.embedder import EmbedderUnavailable
from council_node.features.embeddings.indexer import EmbeddedQuery
from council_node.features.search.by_meaning import search_fused
from council_node.features.search.fusion import SHORTLIST, Matched, fuse
from council_node.features.search.index import index_all
from council_node.features.search.model import Search
from council_node.features.search.query import Query
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import require_room
from council_node.store.database import migrations


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.text("ab .\n认🔐", max_size=9), st.integers(1, 200)), max_size=6))
def test_chunks_are_small_and_leave_nothing_out(runs):
    text = "".join(piece * times for piece, times in runs)
    covered = set()
    for start, piece in chunks_of(text):
        assert text.startswith(piece, start)
        assert len(piece.encode()) <= CHUNK_BYTES
        covered.update(range(start, start + len(piece)))
    assert all(at in covered or character.isspace() for at, character in enumerate(text))


def test_a_node_imports_none_of_the_extras():
    program = """
import sys, council_gateway.server.serve, council_node.app
council_node.app.catalog()
assert not {"numpy", "onnxruntime", "tokenizers", "huggingface_hub"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", program], check=True)


async def test_a_folder_without_the_model_is_named(tmp_path):
    embedder = BuiltInEmbedder(tmp_path)
    with pytest.raises(EmbedderUnavailable, match="COUNCIL_EMBED_MODEL_DIR lacks"):
        await embedder.embed(["text"])
    await embedder.close()


async def test_filters_apply_before_the_shortlist(tmp_path):
    np = pytest.importorskip("numpy")
    from council_node.features.embeddings.space import Space

    space = Space("axes", np.eye(8).tolist(), [MESSAGES])
    near, further = space.pack([[1] * 8, [1] * 6 + [-1] * 2])

    def fill(tx):
        tx.execute(
            """INSERT INTO rooms (uid, id, epoch_node, visibility, created_at, updated_at, project)
               VALUES ('a', 'crowd', '', 'public', 0, 0, ''), ('b', 'quiet', '', 'public', 0, 0, 'shop')"""
        )
        append(tx, require_room(tx, "quiet"), Draft("gemini", "further"))
        append(tx, require_room(tx, "crowd"), Draft("claude", "near"))
        index_all(tx.db)
        vectors = [(1, further), *[(2, near)] * (SHORTLIST + 1)]
        tx.db.executemany("INSERT INTO embeddings (message_key, start, vector) VALUES (?, 0, ?)", vectors)

    async def found(**filters):
        search = Search(query="anything", limit=1, excerpt=None, **filters)
        share = await node.read(
            OPERATOR, lambda tx: search_fused(tx, search, EmbeddedQuery(space, near, 0.2))
        )
        return [hit.text for hit in share.hits]

    node = await open_node(tmp_path, "solo")
    try:
        await node.write(OPERATOR, fill)
        assert await found() == ["near"]
        assert (
            await found(author="gemini")
            == await found(project="shop")
            == await found(room_id="quiet")
            == ["further"]
        )
    finally:
        await node.close()


class Sparse:
    """Stored vectors of which a filter lets every so many pass."""

    corpus, narrow = MESSAGES, False

    def __init__(self, vectors, every):
        self.vectors = dict(list(enumerate(vectors, 1))[::every])
        self.listed = False

    def passing(self):
        self.listed = True
        return list(self.vectors)

    def chunks(self, column, values):
        return [(key, 0, self.vectors[key]) for key in values if key in self.vectors]

    def is_behind(self):
        return False


@pytest.mark.parametrize(("every", "listed"), [(1, False), (16, False), (200, True)])
def test_the_nearest_are_found_among_more_than_are_compared(every, listed):
    np = pytest.importorskip("numpy")
    from council_node.features.embeddings.signs import CANDIDATES
    from council_node.features.embeddings.space import Space

    space = Space("axes", np.eye(100).tolist(), [MESSAGES])
    # As in a real model, the dimensions follow from fewer themes.
    rng = np.random.default_rng(0)
    query, *vectors = space.pack(rng.normal(size=(2 * CANDIDATES, 20)) @ rng.normal(size=(20, 100)))
    haystack = Sparse(vectors, every)
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("".join(migrations()))
        db.executemany("INSERT INTO embeddings (message_key, start, vector) VALUES (0, 0, ?)", zip(vectors))
        tx = Reading(db, OPERATOR, Identity("id", "solo"), hooks())
        while not space.signs[MESSAGES].catch_up(tx):
            pass
        asked, unmatched = EmbeddedQuery(space, query, 0), Matched({}, any_word=False, cut=False)
        found = fuse(tx, haystack, Query.parse("anything"), unmatched, asked, 20).scores
    exact = sorted(
        zip(space.closeness(query, list(haystack.vectors.values())), haystack.vectors, strict=True)
    )
    assert sum(key in found for _, key in exact[-20:]) >= 19
    assert len(found) <= SHORTLIST
    assert haystack.listed == listed
