"""Turns text into vectors, with a small model that runs on this machine."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from branchmem.core.errors import BranchmemError, InputError

try:
    import numpy as np
    import onnxruntime  # type: ignore[import-untyped]
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub import snapshot_download
    from numpy.typing import NDArray
except ImportError as error:
    raise InputError(
        "semantic search needs fastembed; reinstall branchmem with its `semantic` extra, "
        "or unset BRANCHMEM_SEMANTIC"
    ) from error

# Another model needs a revision that empties search_vectors.
MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_WEIGHTS = "onnx/model.onnx"
_FILES = [
    _WEIGHTS,
    "config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
]
# No component of this model's unit vectors nears a half, so a byte holds each with room to spare.
_SCALE = 254

_loading = threading.Lock()


def embed(texts: Sequence[str]) -> list[bytes]:
    """A vector for each text, at one byte a dimension."""
    with _loading:
        model = _model()
    # A batch is padded to its longest text, so one at a time is the fastest on a CPU.
    scaled = (np.rint(vector * _SCALE).clip(-127, 127) for vector in model.embed(texts, 1))
    return [vector.astype(np.int8).tobytes() for vector in scaled]


def similarities(vector: bytes, packed: Sequence[bytes]) -> list[float]:
    """For each run of vectors in `packed`, the cosine between `vector` and its nearest."""
    cosines = _unpack(b"".join(packed)) @ _unpack(vector)[0] / _SCALE**2
    starts = np.cumsum([0, *(len(run) // DIMENSIONS for run in packed[:-1])])
    nearest: list[float] = np.maximum.reduceat(cosines, starts).tolist()
    return nearest


def _unpack(packed: bytes) -> NDArray[np.float32]:
    return np.frombuffer(packed, np.int8).reshape(-1, DIMENSIONS).astype(np.float32)


@cache
def _model() -> TextEmbedding:
    folder = _folder()
    onnxruntime.disable_telemetry_events()
    if all(known["model"] != MODEL for known in TextEmbedding.list_supported_models()):
        source = ModelSource(hf=MODEL)
        TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, source, DIMENSIONS, _WEIGHTS)
    return TextEmbedding(MODEL, cache_dir=folder, specific_model_path=folder)


def _folder() -> str:
    """Where the model's files are. The network is used only if one of them is not there yet."""
    with suppress(OSError):
        folder = snapshot_download(MODEL, allow_patterns=_FILES, local_files_only=True)
        if all(Path(folder, name).exists() for name in _FILES):
            return folder
    try:
        return snapshot_download(MODEL, allow_patterns=_FILES, token=False)
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise BranchmemError(
            f"cannot download the model {MODEL} from Hugging Face ({type(error).__name__}); "
            "check the network, or unset BRANCHMEM_SEMANTIC"
        ) from error
