"""From texts to vectors, by an ONNX model or by BERT's weights."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxcite.data.pretrained.bert import Bert
from jaxcite.data.pretrained.model_files import weights_in
from jaxcite.errors import InputError

USUAL_TOKENS = 256
TOKENS_AT_ONCE = 2048

Tokens = Int[np.ndarray, "texts tokens"]


class Network:
    """It pools the last layer and cuts long texts as the model's own settings say, or else by the mean and at 256."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        def settings(name: str) -> dict[str, Any]:
            return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}

        weights, config = weights_in(folder), settings("config.json")
        longest = settings("sentence_bert_config.json").get("max_seq_length", USUAL_TOKENS)
        longest = min(longest, config.get("max_position_embeddings", longest))
        self._takes_first = settings("1_Pooling/config.json").get("pooling_mode_cls_token", False)
        cut = {"direction": "Right", "max_length": longest, "strategy": "LongestFirst", "stride": 0}
        try:
            described = json.dumps(settings("tokenizer.json") | {"truncation": cut, "padding": None})
            self._tokenizer = Tokenizer.from_str(described).compile()
            self._last_layer = _onnx(weights) if weights.suffix == ".onnx" else Bert(weights, config)
        except InputError:
            raise
        except Exception as error:  # Neither library has a class of its own for a damaged file.
            raise InputError(f"Cannot read the encoder in {folder}: {error}") from None

    def __call__(self, texts: Sequence[str]) -> Float[np.ndarray, "texts width"]:
        """Vectors of length 1. Texts of equally many tokens go together, so nothing is padded."""
        tokens = [each.ids or [0] for each in self._tokenizer.encode_batch(list(texts))]
        lengths, vectors = np.array(list(map(len, tokens))), dict[int, np.ndarray]()
        for length in np.unique(lengths).tolist():
            rows = np.flatnonzero(lengths == length)
            for some in np.array_split(rows, min(len(rows), -(-len(rows) * length // TOKENS_AT_ONCE))):
                layer = self._last_layer(np.array([tokens[row] for row in some], np.int64))
                vectors.update(
                    zip(some.tolist(), layer[:, 0] if self._takes_first else layer.mean(axis=1), strict=True)
                )
        stacked = np.array([vectors[row] for row in range(len(texts))], np.float32)
        return stacked / np.maximum(np.linalg.norm(stacked, axis=1, keepdims=True), 1e-12)


def _onnx(path: Path) -> Callable[[Tokens], Float[np.ndarray, "texts tokens width"]]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    output = session.get_outputs()[0]
    if len(output.shape) != 3:
        raise InputError(f"{path} is no text encoder: its first output is not a vector for each token.")

    def last_layer(tokens: Tokens) -> np.ndarray:
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        return session.run([output.name], {each.name: inputs[each.name] for each in session.get_inputs()})[0]

    return last_layer
