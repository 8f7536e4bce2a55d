"""The European Nucleotide Archive: run tables from its Portal API, sample attributes from its Browser API."""

import csv
import hashlib
import io
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pandas as pd
import requests
from urllib3.util import Retry

from cohort_audit.contracts.errors import InputError

ENA_URL = "https://www.ebi.ac.uk/ena"
ACCESSION = re.compile(r"PRJ[DEN][A-Z]\d+|SAM[DEN][A-Z]?\d+|[DES]R[PRSX]\d+")
RUN_FIELDS = (
    "run_accession",
    "study_accession",
    "sample_accession",
    "secondary_sample_accession",
    "experiment_accession",
    "sample_alias",
    "sample_title",
    "library_name",
    "scientific_name",
    "instrument_model",
    "library_layout",
    "library_strategy",
    "read_count",
    "fastq_ftp",
    "fastq_md5",
    "fastq_bytes",
)
SAMPLES_A_REQUEST = 50
TIMEOUT_SECONDS = 60
BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 300
DOWNLOAD_ATTEMPTS = 3


class NotFound(InputError):
    """The archive answered, and has no such record."""


def fetch_run_table(accession: str, base_url: str | None = None) -> pd.DataFrame:
    """A row for each run, in order of accession: RUN_FIELDS, then its sample's attributes. Cells are text.

    An attribute with the name of a run field gets the prefix `sample_attribute_`.
    """
    runs = fetch_runs(accession, base_url)
    samples = filter(ACCESSION.fullmatch, ";".join(runs["sample_accession"]).split(";"))
    attributes = _sample_attributes(sorted(set(samples)), base_url)
    accessions = zip(runs["sample_accession"], runs["secondary_sample_accession"], strict=True)
    rows = [attributes.get(sample) or attributes.get(secondary, {}) for sample, secondary in accessions]
    joined = pd.DataFrame(rows, columns=sorted({tag for row in rows for tag in row}), dtype="str").fillna("")
    joined = joined.rename(columns={field: f"sample_attribute_{field}" for field in RUN_FIELDS})
    return pd.concat([runs, joined], axis="columns")


def fetch_runs(accession: str, base_url: str | None = None) -> pd.DataFrame:
    """RUN_FIELDS for a project, study, sample, experiment or run. Files are listed with `;` between them."""
    accession = accession.strip().upper()
    if not ACCESSION.fullmatch(accession):
        raise InputError(f"{accession!r} is not an archive accession such as PRJNA723337.")
    query = {"accession": accession, "result": "read_run", "fields": ",".join(RUN_FIELDS), "format": "tsv"}
    query["limit"] = "0"  # all records
    reply = _get(f"{_base(base_url)}/portal/api/filereport", accession, query)
    text = reply.content.decode("utf-8-sig", errors="replace")
    # ENA does not quote: a `"` in a title is an ordinary character.
    lines = csv.reader(io.StringIO(text, newline=""), delimiter="\t", quoting=csv.QUOTE_NONE)
    header, *rows = [line for line in lines if line] or [["run_accession"]]
    if "run_accession" not in header or any(len(row) != len(header) for row in rows):
        raise InputError(f"{accession}: ENA's reply is not a whole run table. Check --ena-url, or try again.")
    if not rows:
        raise NotFound(
            f"{accession}: ENA lists no runs. Check the accession; the data may be private, under controlled "
            "access, or not yet copied from the SRA."
        )
    runs = pd.DataFrame(rows, columns=header, dtype="str").reindex(columns=RUN_FIELDS, fill_value="")
    return runs.sort_values("run_accession", ignore_index=True)


def file_url(location: str, base_url: str | None = None) -> str:
    """`fastq_ftp` gives a host and a path, which ENA serves over the same protocol as its API."""
    if re.match("https?://", location):
        return location
    return f"{urlsplit(_base(base_url)).scheme}://{location.removeprefix('ftp://')}"


def download(url: str, md5: str, target: Path, name: str) -> None:
    """A transfer that is cut or damaged is tried again."""
    for attempt in range(DOWNLOAD_ATTEMPTS):
        time.sleep(BACKOFF_SECONDS * attempt)
        digest = hashlib.md5(usedforsecurity=False)
        try:
            with _get(url, name, stream=True) as reply, target.open("wb") as handle:
                for chunk in reply.iter_content(1 << 20):
                    digest.update(chunk)
                    handle.write(chunk)
        except requests.RequestException:
            problem = "the connection was cut"
            continue
        if digest.hexdigest() == md5:
            return
        problem = f"its MD5 is {digest.hexdigest()}, but the run table says {md5}"
    raise InputError(f"{name}: downloaded {DOWNLOAD_ATTEMPTS} times, and {problem}. Try again later.")


def _base(base_url: str | None) -> str:
    url = base_url or os.environ.get("COHORT_AUDIT_ENA_URL") or ENA_URL
    if not re.match(r"https?://[^/]", url):
        raise InputError(
            f"ENA's address is {url!r}; --ena-url or COHORT_AUDIT_ENA_URL must be like {ENA_URL}."
        )
    return url.rstrip("/").removesuffix("/portal/api")


def _get(
    url: str, subject: str, query: dict[str, str] | None = None, *, stream: bool = False
) -> requests.Response:
    retry = Retry(
        total=5,
        connect=2,
        read=2,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=BACKOFF_SECONDS,
        retry_after_max=LONGEST_WAIT_SECONDS,
        raise_on_status=False,
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        if stream:  # the MD5 is that of the stored bytes
            session.headers["Accept-Encoding"] = "identity"
        try:
            reply = session.get(url, params=query, timeout=TIMEOUT_SECONDS, stream=stream)
        except (requests.RequestException, ValueError) as error:
            raise InputError(
                f"{subject}: no reply from {url} ({type(error).__name__}). Check the network and --ena-url."
            ) from error
    if reply.ok:
        return reply
    reply.close()
    kind = NotFound if reply.status_code in (400, 404) else InputError
    remedy = "Check the accession and --ena-url." if kind is NotFound else "Try again later."
    raise kind(f"{subject}: {url} answered {reply.status_code} {reply.reason}. {remedy}")


def _sample_attributes(samples: Sequence[str], base_url: str | None) -> dict[str, dict[str, str]]:
    """By each accession that a sample goes by. A sample that is not public has no entry."""
    found: dict[str, dict[str, str]] = {}
    for start in range(0, len(samples), SAMPLES_A_REQUEST):
        batch = samples[start : start + SAMPLES_A_REQUEST]
        try:
            content = _get(f"{_base(base_url)}/browser/api/xml/{','.join(batch)}", batch[0]).content
        except NotFound:
            # One withdrawn sample must not cost the others their attributes.
            for sample in batch if len(batch) > 1 else ():
                found |= _sample_attributes([sample], base_url)
            continue
        if content.strip():
            found |= _parse_samples(content, batch[0])
    return found


def _parse_samples(content: bytes, subject: str) -> dict[str, dict[str, str]]:
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise InputError(
            f"{subject}: ENA's sample records are not whole XML ({error}). Try again."
        ) from error
    found: dict[str, dict[str, str]] = {}
    for sample in root.iter("SAMPLE"):
        values: dict[str, list[str]] = {}
        for attribute in sample.iter("SAMPLE_ATTRIBUTE"):
            tag, value, unit = (
                " ".join(attribute.findtext(part, "").split()) for part in ("TAG", "VALUE", "UNITS")
            )
            if tag and value:
                values.setdefault(tag, []).append(value)
                if unit:
                    values.setdefault(f"{tag}_units", []).append(unit)
        cells = {tag: ";".join(dict.fromkeys(seen)) for tag, seen in values.items()}
        names = [sample.get("accession", ""), *(one.text or "" for one in sample.iterfind("IDENTIFIERS/*"))]
        found |= dict.fromkeys(filter(ACCESSION.fullmatch, names), cells)
    return found
