import json
import os

import numpy as np
import pytest
import safetensors.numpy

import jaxcite
from jaxcite import InputError
from jaxcite.data.pretrained import network
from tests.papers import FILLERS, TOPICS, read_rows, write_papers

hub = pytest.importorskip("huggingface_hub", reason="it needs the extra `encoders`")

WIDTH = 32


def write_encoder(folder, seed=0):
    """A BERT of one layer with random weights, which tells words apart and no more."""
    rng, words = np.random.default_rng(seed), ["[UNK]", *(word for own in TOPICS.values() for word in own), *FILLERS]
    tables = {"word": (len(words), 1), "position": (16, 0.1), "token_type": (2, 0.1)}
    weights = {
        f"embeddings.{name}_embeddings.weight": rng.normal(0, size, (rows, WIDTH))
        for name, (rows, size) in tables.items()
    }
    attending = [f"attention.self.{part}" for part in ("query", "key", "value")]
    for part in (*attending, "attention.output.dense", "intermediate.dense", "output.dense"):
        weights[f"encoder.layer.0.{part}.weight"] = rng.normal(0, 0.05, (WIDTH, WIDTH))
        weights[f"encoder.layer.0.{part}.bias"] = np.zeros(WIDTH)
    for part in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        weights |= {f"{part}.LayerNorm.weight": np.ones(WIDTH), f"{part}.LayerNorm.bias": np.zeros(WIDTH)}
    folder.mkdir()
    safetensors.numpy.save_file(
        {name: np.float32(each) for name, each in weights.items()}, folder / "model.safetensors"
    )
    config = {"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 16}
    model = {"type": "WordLevel", "unk_token": "[UNK]", "vocab": {word: index for index, word in enumerate(words)}}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture
def papers(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_encoder(tmp_path / "encoder")
    return write_papers(tmp_path / "papers")


def test_each_text_is_encoded_once_and_a_long_or_empty_one_is_no_trouble(papers, tmp_path, monkeypatch):
    encoded, encode = [], network.Network.__call__
    monkeypatch.setattr(network.Network, "__call__", lambda self, texts: encoded.extend(texts) or encode(self, texts))
    table = {"id": list("abcd"), "title": ["laser lens", "leaf " * 100, None, "laser lens"], "year": [1, 2, 3, 4]}
    first = jaxcite.from_frames(table, encoder=tmp_path / "encoder")
    grown = jaxcite.from_frames({key: [*values, values[1] * 2] for key, values in table.items()}, like=first)
    assert len(encoded) == 4
    assert first.num_features == 1 + WIDTH
    np.testing.assert_array_equal(grown.features[:4], first.features)


def test_a_run_records_its_encoder_and_takes_no_other(papers, call, capsys, tmp_path):
    call("run gcn papers --encoder encoder --seeds 2 --epochs 25 --out run")
    assert jaxcite.load_result("run").data.origin.encoder.name == str(tmp_path.resolve() / "encoder")
    (tmp_path / "encoder").rename(tmp_path / "moved")
    write_encoder(tmp_path / "other", seed=1)
    for flag, message in {"": "is not on this machine", "--encoder other": "was encoded by"}.items():
        with pytest.raises(SystemExit):
            call(f"predict run papers {flag}")
        assert message in capsys.readouterr().err
    call("predict run papers --encoder moved")
    assert (
        np.mean([row["predicted"].lstrip("'") == papers[row["id"]] for row in read_rows(tmp_path / "predictions.csv")])
        > 0.9
    )
    told = json.loads(call("explain run 101 --encoder moved --json").out)
    assert told["words"][0]["word"] in TOPICS[papers["101"]]


def test_classify_weighs_embeddings_beside_words(papers, call, tmp_path):
    models = json.loads(call("classify papers --encoder encoder --minutes 0.01 --out out --json").out)["models"]
    assert {each["view"] for each in models if each["share"] > 0} == {"features", "embeddings"}
    found = jaxcite.load_result("out")
    np.testing.assert_allclose(found.predict("papers").probabilities, found.predictions.probabilities, atol=1e-4)
    assert jaxcite.explain(found, "101").words[0].word in TOPICS[papers["101"]]


def test_nothing_is_downloaded_unless_it_is_named(papers, tmp_path, monkeypatch):
    offline = []

    def snapshot(name, *, local_files_only, **more):
        offline.append(local_files_only)
        return str(tmp_path / "encoder")

    monkeypatch.setattr(hub, "snapshot_download", snapshot)
    data = jaxcite.load_dataset(tmp_path / "papers", encoder="someone/model")
    jaxcite.load_dataset(tmp_path / "papers", like=data)
    assert offline == [False, True]


def test_what_cannot_be_encoded_is_named(papers, small, tmp_path):
    with pytest.raises(InputError, match="has no text"):
        jaxcite.classify(small, encoder=tmp_path / "encoder")
    with pytest.raises(InputError, match="is no text encoder"):
        jaxcite.load_dataset(tmp_path / "papers", encoder=tmp_path / "papers")
    (tmp_path / "encoder/model.safetensors").write_text("cut short")
    with pytest.raises(InputError, match="Cannot read the encoder"):
        jaxcite.load_dataset(tmp_path / "papers", encoder=tmp_path / "encoder")


@pytest.mark.skipif(not os.environ.get("JAXCITE_TEST_HUB"), reason="set JAXCITE_TEST_HUB=1 to download 180 MB")
def test_bert_from_its_weights_agrees_with_its_onnx_export():
    table = {"id": [1, 2, 3], "title": ["Lasers and lenses", "Optical instruments", "Interest rates " * 200]}
    ours, exported = (
        jaxcite.from_frames(table, encoder=f"{owner}/all-MiniLM-L6-v2").features
        for owner in ("sentence-transformers", "Xenova")
    )
    np.testing.assert_allclose(ours, exported, atol=1e-4)
    assert ours[0] @ ours[1] > ours[0] @ ours[2] + 0.3
