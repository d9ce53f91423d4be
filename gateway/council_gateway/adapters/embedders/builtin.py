"""all-MiniLM-L6-v2 in this process. Its libraries are imported off the event loop, at first use."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from council_gateway.adapters.worker import Worker
from council_node.features.embeddings.embedder import EmbedderUnavailable, TextRefused, Vector

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WEIGHTS, TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
MAX_TOKENS = 512
# Any lower a priority, and queries time out on a busy machine.
NICENESS = 5


class BuiltInEmbedder:
    name = "all-MiniLM-L6-v2"

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._model: _Model | None = None
        # Imports hold the interpreter's lock, so at low priority they would hold up the whole node.
        self._loader = Worker("council-model-loader")
        self._worker = Worker("council-embedder", NICENESS)
        # Both libraries report their use to their makers unless told not to.
        for switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
            os.environ.setdefault(switch, "1")

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        model = self._model or await self._loader.run(self._load)
        # One by one: a query then waits for one text at most, and no vector depends on its batch.
        return [await self._worker.run(partial(model.embed, text)) for text in texts]

    async def close(self) -> None:
        await self._loader.close()
        await self._worker.close()

    def _load(self) -> "_Model":
        if self._model is None:
            files = _in_folder(self._folder) if self._folder else download()
            try:
                self._model = _Model(*files)
            except Exception as error:
                raise EmbedderUnavailable("the model could not be loaded") from error
        return self._model


def download(cache: Path | None = None) -> tuple[Path, Path]:
    """The weights and the tokenizer. Once they are in Hugging Face's cache, this uses no network."""
    try:
        from huggingface_hub import hf_hub_download

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It warns of each retry.
        fetch = partial(hf_hub_download, REPOSITORY, revision=REVISION, cache_dir=cache)
        return Path(str(fetch(WEIGHTS))), Path(str(fetch(TOKENIZER)))
    except Exception as error:
        raise EmbedderUnavailable(
            "the model could not be downloaded; without a network, set COUNCIL_EMBED_MODEL_DIR"
        ) from error


def is_downloaded() -> bool:
    from huggingface_hub import try_to_load_from_cache

    cached = (try_to_load_from_cache(REPOSITORY, file, revision=REVISION) for file in (WEIGHTS, TOKENIZER))
    return all(isinstance(path, str) for path in cached)


def _in_folder(folder: Path) -> tuple[Path, Path]:
    for weights in (folder / WEIGHTS, folder / Path(WEIGHTS).name):
        if os.access(weights, os.R_OK) and os.access(folder / TOKENIZER, os.R_OK):
            return weights, folder / TOKENIZER
    raise EmbedderUnavailable(f"COUNCIL_EMBED_MODEL_DIR lacks {WEIGHTS} or {TOKENIZER}")


class _Model:
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        import onnxruntime
        import tokenizers

        tokenizers.set_max_threads(1)
        definition = tokenizers.Tokenizer.from_file(str(tokenizer))
        definition.padding = None
        definition.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
        self._tokenizer = definition.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )

    def embed(self, text: str) -> Vector:
        try:
            return self._mean_of_tokens(text)
        except Exception as error:
            raise TextRefused("the model failed on the text") from error

    def _mean_of_tokens(self, text: str) -> Vector:
        import numpy as np

        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        [[tokens]] = self._session.run(["last_hidden_state"], inputs)
        return list(tokens.mean(axis=0).tolist())
