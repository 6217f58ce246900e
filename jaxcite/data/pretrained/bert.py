"""BERT's forward pass (Devlin et al. 2019), for the many encoders that are published without an ONNX form."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from jaxtyping import Float, Int
from scipy.special import ndtr, softmax

from jaxcite.errors import InputError

Layer = Float[np.ndarray, "texts tokens width"]
PLAIN_BERT = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}


class Bert:
    def __init__(self, path: Path, config: dict[str, Any]) -> None:
        if "model_type" not in config or any(config.get(key, value) != value for key, value in PLAIN_BERT.items()):
            raise InputError(
                f"This encoder has no ONNX form, and is not BERT but {config.get('model_type')}. Choose another, or "
                "export it to ONNX and give that folder."
            )
        self._config, self._weights = config, {}
        for name, array in safetensors.numpy.load_file(path).items():
            name = name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
            self._weights[name] = array.astype(np.float32, copy=False)

    def __call__(self, tokens: Int[np.ndarray, "texts tokens"]) -> Layer:
        words, places, types = (
            self._weights[f"embeddings.{each}_embeddings.weight"] for each in ("word", "position", "token_type")
        )
        h = self._norm("embeddings", words[tokens] + places[: tokens.shape[1]] + types[0])
        for index in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            attended = self._dense(f"{layer}.attention.output.dense", self._attend(f"{layer}.attention.self", h))
            h = self._norm(f"{layer}.attention.output", h + attended)
            inner = self._dense(f"{layer}.intermediate.dense", h)
            h = self._norm(f"{layer}.output", h + self._dense(f"{layer}.output.dense", inner * ndtr(inner)))
        return h

    def _attend(self, name: str, h: Layer) -> Layer:
        query, key, value = (
            self._dense(f"{name}.{part}", h)
            .reshape(*h.shape[:2], self._config["num_attention_heads"], -1)
            .swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        attention = softmax(query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5, axis=-1)
        return (attention @ value).swapaxes(1, 2).reshape(h.shape)

    def _dense(self, name: str, h: Layer) -> Layer:
        flat = h.reshape(-1, h.shape[-1]) @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return flat.reshape(*h.shape[:2], -1)

    def _norm(self, name: str, h: Layer) -> Layer:
        variance = h.var(axis=-1, keepdims=True) + self._config.get("layer_norm_eps", 1e-12)
        standard = (h - h.mean(axis=-1, keepdims=True)) / np.sqrt(variance)
        return standard * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
