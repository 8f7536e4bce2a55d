"""Identifiers that mean the same thing in every study: archive accessions and publications."""

import re
from urllib.parse import unquote

PROJECT_ACCESSION = re.compile(r"PRJ[DEN][A-Z]\d+|[DES]RP\d+")
# Runs, experiments and samples. A project or series id says nothing about a single sample.
_ACCESSION = re.compile(
    r"(?<![A-Z0-9])([SEDC]R[RX]|[SED]RS|SAM(?:N|D|C|E[A-Z]?)|GSM|HRR)(\d+)(?!\d)", re.IGNORECASE
)
_DOI = re.compile(r"10\.\d{4,9}/[^\s?#]+")
# What a publisher's address, or the sentence around it, adds to a DOI.
_AFTER_DOI = re.compile(r"([./](full|abstract|pdf|epdf|html|meta)|[/.,;)\]>])+$")
_PREPRINT_VERSION = re.compile(r"^(10\.1101/[\d.]+)v\d+$")
_PUBMED = re.compile(r"(?:(?:pmid|pubmed)\W*|\S*pubmed\S*/)?(\d+)/?")


def archive_accessions(text: str) -> list[str]:
    return [prefix.upper() + digits for prefix, digits in _ACCESSION.findall(text)]


def accessions_in_name(text: str) -> list[str]:
    """For text that nobody declared to be an accession: `GSM1` is more likely a local name than GEO's."""
    return [accession for accession in archive_accessions(text) if accession[-4:].isdecimal()]


def publication_id(text: str) -> str:
    """One spelling for a DOI or a PubMed id, however it was pasted."""
    folded = text.strip().casefold()
    if doi := _DOI.search(unquote(folded)):
        return "doi:" + _PREPRINT_VERSION.sub(r"\1", _AFTER_DOI.sub("", doi[0]))
    if pubmed := _PUBMED.fullmatch(folded):
        return f"pmid:{pubmed[1]}"
    return folded
