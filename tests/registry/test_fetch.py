import hashlib
import os
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cohort_audit.contracts.declarations.base import RemoteFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.registry import fetch
from cohort_audit.registry.readers import limits

CONTENT = b"id,group\n" + b"A1,case\n" * 5000
DIGEST = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        way = self.path.split("/")[1]
        if way == "absent":
            return self.send_error(404)
        body = {"html": b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>", "empty": b""}.get(
            way, CONTENT
        )
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body[:100] if way in ("cut", "stalled", "trickling") else body)
            for _ in range(40 if way in ("stalled", "trickling") else 0):
                self.wfile.write(b"x" if way == "trickling" else b"")
                time.sleep(0.05)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("COHORT_AUDIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def remote(folder, url, sha256=None, mirrors=()):
    return fetch.locate(RemoteFile(url=url, sha256=sha256), beside=folder, root=folder, mirrors=mirrors)


def put(path, content=CONTENT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_local_names_are_never_absolute(tmp_path):
    path = put(tmp_path / "data" / "a.csv")
    (tmp_path / "studies").mkdir()
    where = {"beside": tmp_path / "studies", "root": tmp_path, "mirrors": []}
    found = fetch.locate("../data/a.csv", **where)
    assert (found.name, found.sha256) == ("data/a.csv", DIGEST)
    assert fetch.locate(str(path), **where).name == "a.csv"
    for ref, message in [("b.csv", r"^studies/b\.csv: no such file"), ("../data", "^data: this is a folder")]:
        with pytest.raises(InputError, match=message):
            fetch.locate(ref, **where)


@pytest.mark.parametrize("sha256", [DIGEST.upper(), None])
def test_a_download_is_kept_until_it_is_damaged(tmp_path, server, capsys, sha256):
    url = f"{server.url}/whole/My%20table.csv?raw=1"
    first = remote(tmp_path, url, sha256)
    assert (first.name, first.sha256, first.pinned) == ("My table.csv", DIGEST, sha256 is not None)
    assert (remote(tmp_path, url, sha256), len(server.asked)) == (first, 1)
    first.path.write_bytes(CONTENT[:50])
    assert remote(tmp_path, url, sha256).path.read_bytes() == CONTENT
    assert capsys.readouterr().err == ""


def test_a_terminal_gets_a_progress_bar(tmp_path, server, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    remote(tmp_path, f"{server.url}/whole/a.csv")
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("way", "sha256", "message"),
    [
        ("cut", None, "was cut"),
        ("stalled", None, "too slow"),
        ("trickling", None, "too slow"),
        ("html", None, "HTML page"),
        ("html", DIGEST, "HTML page"),
        ("empty", None, "empty file"),
        ("absent", None, "404"),
        ("whole", "0" * 64, f"wrong hash.*{DIGEST}"),
    ],
)
def test_a_bad_download_is_never_kept(tmp_path, server, monkeypatch, way, sha256, message):
    monkeypatch.setattr(fetch, "STALL_SECONDS", 0.5 if message == "too slow" else 30)
    with pytest.raises(InputError, match=rf"^a\.csv: .*{message}"):
        remote(tmp_path, f"{server.url}/{way}/a.csv", sha256)
    assert list((tmp_path / "cache" / "downloads").iterdir()) == []


def test_a_download_over_the_limit(tmp_path, server, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        remote(tmp_path, f"{server.url}/whole/a.csv")


def test_the_hash_picks_among_namesakes(tmp_path, server):
    put(tmp_path / "m" / "a" / "t 1.csv", b"other")
    right = put(tmp_path / "m" / "b" / "deep" / "t 1.csv")
    url, mirrors = f"{server.url}/absent/t%201.csv", [tmp_path / "m"]
    assert remote(tmp_path, url, DIGEST, mirrors).path == right
    with pytest.raises(InputError, match="different files of this name"):
        remote(tmp_path, url, None, mirrors)
    assert server.asked == []
    with pytest.raises(InputError, match="wrong hash"):
        remote(tmp_path, url, "0" * 64, mirrors)


def test_a_wrong_namesake_gives_way_to_the_download(tmp_path, server):
    put(tmp_path / "m" / "a.csv", b"other")
    assert (
        remote(tmp_path, f"{server.url}/whole/a.csv", DIGEST, [tmp_path / "m"]).path.read_bytes() == CONTENT
    )


def test_a_mirror_is_walked_again_only_once_it_changes(tmp_path, server, monkeypatch):
    mirror, walks, walk = tmp_path / "m", [], fetch._walk
    monkeypatch.setattr(fetch, "_walk", lambda folder: walks.append(folder) or walk(folder))
    put(mirror / "sub" / "a.csv")
    put(mirror / "a.csv")
    for folder in (mirror, mirror / "sub"):
        os.utime(folder, (0, 0))
    for _ in range(3):
        assert remote(tmp_path, f"{server.url}/absent/a.csv", None, [mirror]).sha256 == DIGEST
    assert len(walks) == 1
    added = put(mirror / "sub" / "b.csv")
    assert remote(tmp_path, f"{server.url}/absent/b.csv", None, [mirror]).path == added


def test_a_mirror_that_is_not_there(tmp_path, server):
    with pytest.raises(InputError, match="no such folder"):
        remote(tmp_path, f"{server.url}/whole/a.csv", None, [tmp_path / "typo"])
