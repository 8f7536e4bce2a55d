"""CSV, TSV and their kin: run tables, QIIME 2 and Qiita metadata, and most profile tables."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from cohort_audit.contracts.declarations.base import narrowed
from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.files import File, Lines
from cohort_audit.registry.readers.grid import Format, Grid, Request
from cohort_audit.registry.readers.records import JOINT, record_grid

_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')
_OTHER_FORMATS = {
    rb"\W*<(!doctype|html|head|\?xml)\b": "an HTML or XML page",
    rb"%PDF": "a PDF",
    rb">.*\r?\n[ACGTUN]{20}": "a FASTA file",
    rb"@.*\r?\n[ACGTN]+\r?\n\+": "a FASTQ file",
    rb"version https://git-lfs": "a Git LFS pointer",
    rb'\s*(\[\s*)?\{\s*"': "a JSON file",
}

csv.field_size_limit(limits.LINE_BYTES)


def find_separator(lines: Sequence[str]) -> str:
    """The mark that cuts most lines, the header too, into equally many cells.

    General sniffers are misled by lineages, which hold the same number of `;` or `|` on every line.
    """
    bare = _QUOTED.sub('"', "\n".join(lines)).split("\n")
    body = [line for line in bare if not line.startswith("#")] or bare

    def support(mark: str) -> tuple[int, int]:
        """Lines that agree with the commonest count; then a header that falls one short."""
        counts = Counter(line.count(mark) for line in bare)
        del counts[0]
        if not counts:
            return 0, 0
        usual, agreeing = counts.most_common(1)[0]
        return agreeing + min(1, counts[usual - 1]), counts.total()

    if 2 * sum("\t" in line.strip() for line in body) > len(body):
        return "\t"
    best = max("\t;,|", key=support)
    if 2 * sum(best in line for line in body) >= len(body):
        return best
    widths = [len(line.split()) for line in body]
    if min(widths) > 1 and (min(widths[1:], default=0) > 2 or '" ' in body[-1]):
        return " "
    return best if support(best)[0] > 1 else "\t"


def split_records(file: File, lines: Lines, separator: str) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        if separator == " ":
            record = JOINT.join(_quoted_cells(file, number, line.strip(), lines, separator))
        elif '"' not in line or line.startswith("# "):
            record = line.replace(separator, JOINT)
        elif line[0] == '"' and line.count('"') == 2 and all((name := line.partition('"' + separator))[:2]):
            # R quotes just the row name; the numbers after it need no parser.
            record = name[0][1:] + JOINT + name[2].replace(separator, JOINT)
        else:
            record = JOINT.join(_quoted_cells(file, number, line, lines, separator))
        yield number, record if record.isascii() else JOINT.join(map(narrowed, record.split(JOINT)))


def _quoted_cells(file: File, number: int, line: str, following: Lines, separator: str) -> list[str]:
    continued = False

    def text() -> Iterator[str]:
        nonlocal continued
        yield line + "\n"
        continued = True
        yield from (more + "\n" for _, more in following)

    try:
        return next(csv.reader(text(), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if continued or line.count('"') % 2:
            raise file.error(
                f"line {number}",
                'a quote (") opens a cell and is not closed where the cell ends. Close it, or remove it.',
            ) from error
    # Text after a closing quote, such as a stray space.
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def text_grid(file: File, lines: Callable[[], Lines], request: Request, *, short_rows: bool = False) -> Grid:
    first = list(islice((line for _, line in lines() if line.strip()), 60))
    separator = find_separator(first) if first else "\t"
    return record_grid(
        file,
        lambda: split_records(file, lines(), separator),
        request,
        separator=separator,
        short_rows=short_rows,
    )


def refuse_other_formats(file: File) -> None:
    for pattern, what in _OTHER_FORMATS.items():
        if re.match(pattern, file.start, re.I):
            raise file.error("line 1", f"this is {what}, not a table. Download or export the table itself.")


def _grid(file: File, request: Request) -> Grid:
    refuse_other_formats(file)
    return text_grid(file, file.lines, request)


FORMAT = Format("delimited text", lambda file: True, grid=_grid)
