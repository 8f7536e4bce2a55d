import argparse
import csv
import hashlib
import shutil
import threading
from dataclasses import asdict, dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from cohort_audit.contracts.values.read_loss import losses
from cohort_audit.pipeline.commands import reads
from cohort_audit.registry import ena
from cohort_audit.registry.reads.provenance import describe, read_provenance, tracking_frame
from cohort_audit.registry.sources import SourceFile, sha256_of
from tests.registry.reads.simulate import GENES, write_reference


@dataclass(frozen=True)
class Output:
    folder: Path

    @property
    def table(self):
        return self.folder / "genus-counts.tsv"

    @property
    def counts(self):
        """Sample, then genus, without zeros."""
        with self.table.open(newline="") as handle:
            (_, *samples), *rows = csv.reader(handle, delimiter="\t")
        return {
            sample: {row[0]: int(row[column]) for row in rows if row[column] != "0"}
            for column, sample in enumerate(samples, start=1)
        }

    @property
    def provenance(self):
        return read_provenance(SourceFile(self.table, self.table.name, sha256_of(self.table)))

    @property
    def tracking(self):
        return tracking_frame(self.provenance.record.samples).set_index("sample")

    @property
    def losses(self):
        return losses(self.tracking.reset_index(), asdict(self.provenance.record.options))

    @property
    def description(self):
        return describe(self.provenance.record)


@pytest.fixture
def command():
    def run(*arguments):
        parser = argparse.ArgumentParser()
        reads.add_arguments(parser)
        return reads.execute(parser.parse_args([str(argument) for argument in arguments]))

    return run


@pytest.fixture
def needs_vsearch():
    if not shutil.which("vsearch"):
        pytest.skip("VSEARCH is not installed")


@pytest.fixture
def reference(tmp_path):
    return write_reference(tmp_path / "reference", list(GENES.items()))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "fastq").mkdir()
    return tmp_path / "fastq"


@pytest.fixture
def count(needs_vsearch, command, reference, tmp_path):
    """Runs `reads` with the simulated reference, unless the arguments name another."""

    def run(*arguments, out="out"):
        assert command(*reference.arguments, "--jobs", 1, "--out", tmp_path / out, *arguments) == 0
        return Output(tmp_path / out)

    return run


@dataclass
class Archive:
    """A stand-in for ENA on this machine, with replies of the documented shape."""

    host: str = ""
    runs: list[dict[str, str]] = field(default_factory=list)
    samples: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    next_replies: list[tuple[int, dict[str, str], bytes]] = field(default_factory=list)
    default_limit: int = 100
    requests: list[str] = field(default_factory=list)

    @property
    def url(self):
        return f"http://{self.host}/ena"

    @property
    def downloads(self):
        return [path.rpartition("/")[2] for path in self.requests if path.startswith("/vol1/")]

    def add_run(self, run, files, **cells):
        self.files |= files
        self.runs.append(
            {
                "run_accession": run,
                "study_accession": "PRJNA1",
                "sample_accession": run.replace("SRR", "SAMN"),
                "fastq_ftp": ";".join(f"{self.host}/vol1/fastq/{name}" for name in files),
                "fastq_md5": ";".join(hashlib.md5(content).hexdigest() for content in files.values()),
                **cells,
            }
        )

    def reply(self, target):
        path, query = unquote(urlsplit(target).path), parse_qs(urlsplit(target).query)
        self.requests.append(path)
        last = path.rpartition("/")[2]
        if self.next_replies:
            return self.next_replies.pop(0)
        if path == "/ena/portal/api/filereport" and query["result"] == ["read_run"]:
            names = query["fields"][0].split(",")
            found = [run for run in self.runs if query["accession"][0] in run.values()]
            found = found[: int(query.get("limit", [self.default_limit])[0]) or None]
            lines = [names, *([run.get(name, "") for name in names] for run in found)]
            return 200, {}, "".join("\t".join(line) + "\n" for line in lines).encode()
        if path.startswith("/ena/browser/api/xml/") and set(last.split(",")) <= set(self.samples):
            records = "".join(self.samples[sample] for sample in last.split(","))
            return 200, {}, f"<SAMPLE_SET>{records}</SAMPLE_SET>".encode()
        if path.startswith("/vol1/") and last in self.files:
            return 200, {}, self.files[last]
        return 404, {}, b""


@pytest.fixture
def archive(monkeypatch):
    state = Archive()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = state.reply(self.path)
            self.send_response(status)
            for name, value in {"Content-Length": str(len(body)), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.host = f"127.0.0.1:{server.server_port}"
        monkeypatch.setenv("COHORT_AUDIT_ENA_URL", state.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(ena, "BACKOFF_SECONDS", 0)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        server.shutdown()
