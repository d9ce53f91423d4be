"""The models that turn text into vectors: a built-in one, or an Ollama server. Start with `choose_embedder`."""

import logging
from importlib.util import find_spec

from council_gateway.adapters.embedders.builtin import BuiltInEmbedder
from council_gateway.settings import Settings
from council_node.features.embeddings.embedder import Embedder

log = logging.getLogger(__name__)

_EXTRAS = {"ollama": ("numpy",), "semantic": ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")}


def missing_extra(settings: Settings) -> str | None:
    extra = "ollama" if settings.ollama_url else "semantic"
    return None if all(map(find_spec, _EXTRAS[extra])) else extra


def choose_embedder(settings: Settings) -> Embedder | None:
    """Nothing is loaded or downloaded yet."""
    if not settings.embeddings:
        return None
    if extra := missing_extra(settings):
        log.info("Search by meaning needs an extra", extra={"install": f"council-mesh[{extra}]"})
        return None
    if settings.ollama_url:
        from council_gateway.adapters.embedders.ollama import OllamaEmbedder  # httpx is slow to load.

        return OllamaEmbedder(settings.ollama_url, settings.embed_model)
    if "embed_model" in settings.model_fields_set:
        log.warning("COUNCIL_EMBED_MODEL is ignored: it names a model of COUNCIL_OLLAMA_URL")
    folder = settings.embed_model_dir
    return BuiltInEmbedder(folder and settings.data_dir / folder.expanduser())
