"""The download, against a server on loopback."""

import hashlib
import http.server
import os
import pickle
import socket
import threading
from pathlib import Path

import pytest

from jaxcite import InputError
from jaxcite.data import download
from jaxcite.data.benchmarks.planetoid import read_pickle

FILES = {"ind.cora.x": b"features " * 100, "ind.cora.y": b"labels"}
DAMAGED = {
    "empty": b"",
    "half": FILES["ind.cora.x"][:450],
    "html": b"<!doctype html><title>Sign in</title>",
    "lfs pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 900\n",
}
each_damage = pytest.mark.parametrize("content", DAMAGED.values(), ids=DAMAGED)


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.delenv("JAXCITE_DATA")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "cache_folder", lambda name: tmp_path / name)
    monkeypatch.setattr(download, "checksums", lambda _: {n: hashlib.sha256(c).hexdigest() for n, c in FILES.items()})
    return tmp_path / "planetoid"


@pytest.fixture
def server(cache, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(served.files[self.path[1:]])

        def log_message(self, *args):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.files, served.requests = dict(FILES), []
        monkeypatch.setattr(download, "UPSTREAM", f"http://127.0.0.1:{served.server_port}/")
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def test_files_are_downloaded_once(server):
    assert download.planetoid_files("cora") == download.planetoid_files("cora") == FILES
    assert server.requests == ["/ind.cora.x", "/ind.cora.y"]


def test_jaxcite_data_receives_the_files(server, tmp_path, monkeypatch):
    monkeypatch.setenv("JAXCITE_DATA", str(tmp_path / "mine"))
    download.planetoid_files("cora")
    assert {file.name: file.read_bytes() for file in (tmp_path / "mine").iterdir()} == FILES


@each_damage
def test_a_bad_download_is_named_and_leaves_nothing_behind(server, cache, content):
    server.files["ind.cora.x"] = content
    with pytest.raises(InputError, match=r"ind\.cora\.x.*wrong checksum"):
        download.planetoid_files("cora")
    assert list(cache.iterdir()) == []


@each_damage
def test_a_bad_file_in_the_cache_is_replaced(server, cache, content):
    cache.mkdir()
    (cache / "ind.cora.x").write_bytes(content)
    assert download.planetoid_files("cora") == FILES


@each_damage
def test_a_bad_file_in_the_users_folder_is_named_and_left_alone(server, tmp_path, monkeypatch, content):
    monkeypatch.setenv("JAXCITE_DATA", str(tmp_path))
    (tmp_path / "ind.cora.x").write_bytes(content)
    with pytest.raises(InputError, match=r"ind\.cora\.x is not the Planetoid file"):
        download.planetoid_files("cora")
    assert (tmp_path / "ind.cora.x").read_bytes() == content


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_without_a_network_the_error_says_which_files_to_put_where(cache, monkeypatch, listening):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.2)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        monkeypatch.setattr(download, "UPSTREAM", f"http://127.0.0.1:{dead.getsockname()[1]}/")
        with pytest.raises(InputError, match=r"Put ind\.cora\.x, ind\.cora\.y .*JAXCITE_DATA") as error:
            download.planetoid_files("cora")
    assert str(cache) in str(error.value)


def test_a_pickle_that_names_any_other_class_is_refused_unread(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    for content in (pickle.dumps(Trap(), 2), pickle.dumps(Path(), 2)):
        with pytest.raises(InputError, match=r"ind\.cora\.x names"):
            read_pickle("ind.cora.x", content)
    assert not (tmp_path / "sprung").exists()
