"""Search by meaning: the real model across nodes, and a stand-in for Ollama that misbehaves."""

import sqlite3
from contextlib import closing

import pytest

from council_gateway.adapters.embedders.builtin import download
from council_node.features.embeddings.embedder import EmbedderUnavailable
from tests.support.nodes import start, wait_for_mesh
from tests.support.ollama import Ollama
from tests.support.requirements import TOOLS, missing
from tests.support.rooms import Room
from tests.support.waiting import wait_until


def coverage(node):
    return node.http.get("/health").json()["embedding_coverage"]


def wait_until_embedded(node):
    wait_until(lambda: len(set(coverage(node)["messages"].split("/"))) == 1, "the embeddings", timeout=90)


def by_meaning(room, query, **more):
    """The texts found, once the node neither falls back nor lags."""

    def settled():
        found = room.call("search_messages", query=query, semantic=True, **more)
        return not found["notes"] and found

    return [hit["text"] for hit in wait_until(settled, "a search by meaning", timeout=60)["hits"]]


@pytest.fixture(scope="module")
def model_cache():
    try:
        download(TOOLS / "huggingface")
    except EmbedderUnavailable as error:
        missing(f"{error}: {error.__cause__}")
    return TOOLS / "huggingface"


def test_the_real_model_finds_a_peers_messages_by_meaning(nodes, model_cache):
    owner = nodes.new("owner", cookie=nodes.cookie, embeddings=1)
    owner.env |= {"HF_HUB_CACHE": str(model_cache), "HF_HUB_OFFLINE": "1"}
    asker = nodes.new("asker", cookie=nodes.cookie, seeds=owner.mesh_port.address)
    start(owner, asker)
    wait_for_mesh(owner, asker)
    room = Room(owner)
    for text in ("login flow", "OAuth setup", "Lunch is pizza on Friday", "Bump the CSS grid gap"):
        room.post(text)
    Room(owner, visibility="private").post("password checks")
    Room(asker).post("authentication is broken")
    wait_until_embedded(owner)

    def only_the_asker_falls_back():
        found = asker.call("search_messages", query="authentication", semantic=True, cluster_wide=True)
        return found["notes"] == ["Node asker matched words only, not meaning: it has no embedder."] and found

    texts = [hit["text"] for hit in wait_until(only_the_asker_falls_back)["hits"]]
    assert (texts[0], set(texts[1:])) == ("authentication is broken", {"login flow", "OAuth setup"})
    assert by_meaning(room, "the moons of Jupiter") == []

    room.post("The garden needs water. " * 100 + "\n\nQueries take ages since the index was dropped. " * 15)
    [excerpt] = by_meaning(room, "slow database")
    assert excerpt.startswith("..."), "The excerpt begins at the closest chunk, not at the message's start"
    assert owner.stop() == 0


def test_a_node_without_an_embedder_says_so(room):
    room.post("quince")
    assert "matched words only" in room.say("search_messages", query="quince", semantic=True).text
    assert room.found("quince", semantic=True) == ["quince"]
    assert "COUNCIL_OLLAMA_URL" in room.node.refusal("regenerate_embeddings").message
    assert "embedding_coverage" not in room.node.http.get("/health").json()


@pytest.fixture(scope="module")
def ollama():
    with closing(Ollama()) as server:
        yield server


@pytest.fixture(scope="module")
def embedding_node(module_nodes, ollama):
    return module_nodes.start(embeddings=1, ollama_url=ollama.url, embed_min_closeness=0.4)


@pytest.fixture
def garage(embedding_node):
    room = Room(embedding_node)
    room.post("truck")
    room.post("pear")
    wait_until_embedded(embedding_node)
    return room


def test_words_and_meaning_together_come_first_and_filters_apply(garage):
    garage.post("car", author="codex")
    assert by_meaning(garage, "truck") == ["truck", "car"]
    assert by_meaning(garage, "truck", author="codex") == ["car"]


def test_only_the_live_text_has_vectors(garage):
    def chunks_of(message_id):
        with closing(sqlite3.connect(f"file:{garage.node.data_dir}/council-mesh.db?mode=ro", uri=True)) as db:
            joined = "embeddings JOIN messages m ON key = message_key"
            return db.execute(f"SELECT count(*) FROM {joined} WHERE m.id = ?", (message_id,)).fetchone()[0]

    edited, retracted = garage.post("apple apple"), garage.post("pear pear")
    wait_until_embedded(garage.node)
    assert chunks_of(edited) == chunks_of(retracted) == 1
    garage.node.call("update_message", message_id=edited, content="car")
    garage.node.call("delete_messages", message_ids=[retracted])
    assert by_meaning(garage, "fruit") == ["pear"]
    assert set(by_meaning(garage, "vehicle")) == {"car", "truck"}
    assert chunks_of(edited) == chunks_of(retracted) == 0


def test_a_stalled_embedder_holds_up_no_post_and_no_search(garage, ollama):
    ollama.answering.clear()
    try:
        garage.post("apple")
        found = garage.call("search_messages", query="apple", semantic=True, cluster_wide=True)
    finally:
        ollama.answering.set()
    assert [hit["text"] for hit in found["hits"]] == ["apple"]
    assert "the embedder is slow" in found["notes"][0]
    assert set(by_meaning(garage, "fruit")) == {"apple", "pear"}


def test_it_catches_up_after_an_outage_even_with_new_weights(garage, ollama):
    ollama.status = 503
    garage.post("car")
    assert "503" in wait_until(lambda: coverage(garage.node)["error"])
    assert "503" in garage.say("search_messages", query="car", semantic=True).text
    ollama.status, ollama.weights = 200, "second"
    assert set(by_meaning(garage, "vehicle")) == {"car", "truck"}


def test_another_dimension_or_model_embeds_everything_again(garage, ollama):
    ollama.dimension = 77
    assert by_meaning(garage, "vehicle") == ["truck"]
    garage.node.env["COUNCIL_EMBED_MODEL"] = "another"
    garage.node.restart()
    assert by_meaning(garage, "vehicle") == ["truck"]


def test_a_refused_text_holds_up_no_other_and_can_be_tried_again(garage, ollama):
    garage.post("indigestible")
    garage.post("apple")
    assert set(by_meaning(garage, "fruit")) == {"apple", "pear"}
    ollama.refused_word = "nothing at all"
    assert garage.node.call("regenerate_embeddings")["started"]
    wait_until_embedded(garage.node)
    assert "indigestible" in ollama.texts


def test_a_full_regeneration_embeds_everything_again(garage, ollama):
    ollama.texts.clear()
    assert garage.node.say("regenerate_embeddings", full=True).footer["full"]
    assert by_meaning(garage, "vehicle") == ["truck"]
    assert "truck" in ollama.texts
