"""Compares sentences by meaning, with a small model that runs on this machine."""

import os
import threading
import time
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from tracetwin_evaluators.language.sentences import sentences

MODEL = "Xenova/all-MiniLM-L6-v2"
FOLDER_VARIABLE = "TRACETWIN_EMBEDDING_MODEL"
"""Names a folder with the model's files, for a machine that can't download them."""

_MAX_TOKENS = 256
_RETRY_SECONDS = 300

_loading = threading.Lock()
_failed_at: list[float] = []


def closest_sentence(meaning: str, text: str) -> tuple[str, float]:
    """The sentence of a text that is nearest to a meaning, and how near, up to 1."""
    wanted = _embedding(meaning)
    scored = ((sentence, float(_embedding(sentence) @ wanted)) for sentence in sentences(text))
    return max(scored, key=lambda entry: entry[1], default=("", 0.0))


# One sentence at a time: agents repeat themselves, and padding would move a score slightly.
@lru_cache(maxsize=8192)
def _embedding(sentence: str) -> Any:
    tokenizer, session = _model()
    encoded = tokenizer.encode(sentence)
    inputs = {
        "input_ids": [encoded.ids],
        "attention_mask": [encoded.attention_mask],
        "token_type_ids": [encoded.type_ids],
    }
    vector = session.run(None, inputs)[0][0].mean(axis=0)
    return vector / (vector @ vector) ** 0.5


def _model() -> tuple[Any, Any]:
    with _loading:
        # Without this pause, an unreachable hub would cost every conversation a timeout.
        if _failed_at and time.monotonic() - _failed_at[0] < _RETRY_SECONDS:
            raise OSError(f"{MODEL} could not be loaded; set {FOLDER_VARIABLE} to a copy of it")
        try:
            return _load()
        except Exception:
            _failed_at[:] = [time.monotonic()]
            raise


@cache
def _load() -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    tokenizer = Tokenizer.from_file(_file("tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        _file("onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
    )
    return tokenizer, session


def _file(name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if folder := os.environ.get(FOLDER_VARIABLE):
        return str(Path(folder, name))
    cached = try_to_load_from_cache(MODEL, name)
    return cached if isinstance(cached, str) else hf_hub_download(MODEL, name)
