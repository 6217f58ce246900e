"""The download, against a server on loopback."""

import hashlib
import http.server
import io
import os
import pickle
import socket
import stat
import threading
from pathlib import Path

import pytest

from jaxcite import InputError
from jaxcite.data.benchmarks import download
from jaxcite.data.benchmarks.registry import Benchmark
from jaxcite.data.pickles import read_pickle

FILES = {"ind.cora.x": b"features " * 100, "ind.cora.y": b"labels"}
DAMAGED = {
    "empty": b"",
    "half": FILES["ind.cora.x"][:450],
    "html": b"<!doctype html><title>Sign in</title>",
    "lfs pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 900\n",
}
each_damage = pytest.mark.parametrize("content", DAMAGED.values(), ids=DAMAGED)


def cora_at(port):
    return Benchmark("cora", "planetoid", f"http://127.0.0.1:{port}/", "planetoid", "ind.cora.*", "")


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.delenv("JAXCITE_DATA")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "cache_folder", lambda name: tmp_path / name)
    monkeypatch.setattr(Benchmark, "checksums", {n: hashlib.sha256(c).hexdigest() for n, c in FILES.items()})
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    return tmp_path / "planetoid"


@pytest.fixture
def server(cache):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            self.send_response(served.statuses.pop(0) if served.statuses else 200)
            self.end_headers()
            self.wfile.write(served.files[self.path[1:]])

        def log_message(self, *args):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.files, served.requests, served.statuses = dict(FILES), [], []
        served.cora = cora_at(served.server_port)
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def test_files_are_downloaded_once(server):
    assert download.files_of(server.cora) == download.files_of(server.cora) == FILES
    assert server.requests == ["/ind.cora.x", "/ind.cora.y"]


def test_a_download_is_retried_and_a_refusal_names_its_status(server, cache):
    server.statuses = [404] * 3
    with pytest.raises(InputError, match="the server answered 404 Not Found"):
        download.files_of(server.cora)
    server.statuses = [503, 503]
    assert download.files_of(server.cora) == FILES


def test_a_download_is_as_readable_as_any_new_file(server, cache):
    download.files_of(server.cora)
    (cache / "plain").touch()
    assert {stat.S_IMODE(file.stat().st_mode) for file in cache.iterdir()} == {
        stat.S_IMODE((cache / "plain").stat().st_mode)
    }


def test_jaxcite_data_receives_the_files(server, tmp_path, monkeypatch):
    monkeypatch.setenv("JAXCITE_DATA", str(tmp_path / "mine"))
    download.files_of(server.cora)
    assert {file.name: file.read_bytes() for file in (tmp_path / "mine").iterdir()} == FILES


@each_damage
def test_a_bad_download_is_named_and_leaves_nothing_behind(server, cache, content):
    server.files["ind.cora.x"] = content
    with pytest.raises(InputError, match=r"ind\.cora\.x.*wrong checksum"):
        download.files_of(server.cora)
    assert list(cache.iterdir()) == []


@each_damage
def test_a_bad_file_in_the_cache_is_replaced(server, cache, content):
    cache.mkdir()
    (cache / "ind.cora.x").write_bytes(content)
    assert download.files_of(server.cora) == FILES


@each_damage
def test_a_bad_file_in_the_users_folder_is_named_and_left_alone(server, tmp_path, monkeypatch, content):
    monkeypatch.setenv("JAXCITE_DATA", str(tmp_path))
    (tmp_path / "ind.cora.x").write_bytes(content)
    with pytest.raises(InputError, match=r"ind\.cora\.x is not cora's file"):
        download.files_of(server.cora)
    assert (tmp_path / "ind.cora.x").read_bytes() == content


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_without_a_network_the_error_says_which_files_to_put_where(cache, monkeypatch, listening):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.2)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        with pytest.raises(InputError, match=r"Put ind\.cora\.x, ind\.cora\.y .*JAXCITE_DATA") as error:
            download.files_of(cora_at(dead.getsockname()[1]))
    assert str(cache) in str(error.value)


def test_a_pickle_that_names_any_other_class_is_refused_unread(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    for content in (pickle.dumps(Trap(), 2), pickle.dumps(Path(), 2)):
        with pytest.raises(InputError, match=r"ind\.cora\.x names"):
            read_pickle("ind.cora.x", io.BytesIO(content))
    assert not (tmp_path / "sprung").exists()
