"""Whether search by meaning can work. Nothing is downloaded to find out."""

import asyncio

from council_gateway.adapters.embedders import choose_embedder, missing_extra
from council_gateway.adapters.embedders.builtin import is_downloaded
from council_gateway.cli.doctor.findings import Finding
from council_gateway.settings import Settings
from council_node.features.embeddings.embedder import EmbedderUnavailable, TextRefused

EMBED_SECONDS = 30


async def check_embedder(settings: Settings) -> Finding:
    if not settings.embeddings:
        return Finding("embedder", "ok", "Search by meaning is turned off")
    if (embedder := choose_embedder(settings)) is None:
        fix = f"Install council-mesh[{missing_extra(settings)}], or set COUNCIL_EMBEDDINGS=0."
        return Finding("embedder", "warning", "Search by meaning is not installed", fix)
    try:
        if not (settings.ollama_url or settings.embed_model_dir or is_downloaded()):
            fix = "The node fetches it at first use. Without a network, set COUNCIL_EMBED_MODEL_DIR."
            return Finding("embedder", "warning", f"{embedder.name} is not downloaded yet", fix)
        async with asyncio.timeout(EMBED_SECONDS):
            await embedder.embed(["check"])
    except (EmbedderUnavailable, TextRefused, TimeoutError) as error:
        what = f"{embedder.name} does not work: {str(error) or f'no answer in {EMBED_SECONDS} s'}"
        return Finding("embedder", "failure", what, _fix(settings))
    finally:
        await embedder.close()
    return Finding("embedder", "ok", f"{embedder.name} works")


def _fix(settings: Settings) -> str:
    if settings.ollama_url:
        return f"Start Ollama at COUNCIL_OLLAMA_URL, and run `ollama pull {settings.embed_model}` there."
    return "Point COUNCIL_EMBED_MODEL_DIR at a whole copy of the model, or set COUNCIL_EMBEDDINGS=0."
