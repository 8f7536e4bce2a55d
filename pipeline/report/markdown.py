"""audit.md: the report in brief, for a CI job summary."""

import re
from collections.abc import Iterator

from cohort_audit.contracts.wording import count, listed
from cohort_audit.pipeline.report import conclusions, contrasts, digest, tables
from cohort_audit.pipeline.report.findings import example_line, few
from cohort_audit.pipeline.report.methods import methods
from cohort_audit.pipeline.report.model import FindingGroup, Results
from cohort_audit.pipeline.report.wording import code_spans, plain, plain_block

MAX_BYTES = 900_000
"""GitHub drops a job summary above 1 MiB."""
MAX_GROUPS = 40
MAX_EXAMPLES = 10
MAX_METRICS = 30
# An underscore inside a word opens nothing, and the last three would make GitHub link or draw an emoji.
_ACTIVE = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|@", re.IGNORECASE)
_BLOCK_START = re.compile(r"^\s*(\d*)([-+=.)])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def audit_markdown(results: Results) -> str:
    blocks, size = [], 0
    for block in filter(None, _blocks(results)):
        if size + len(block.encode()) > MAX_BYTES:
            block = "*Too long for a job summary: see audit.html.*"
        size += len(block.encode()) + 2
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def escaped(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", plain(text)).translate(_ENTITIES)


def _paragraph(text: str) -> str:
    """For text that starts a line, where it could open a list or a rule."""
    text = escaped(text).strip()
    return text if re.match(r"\d+\.\d", text) else _BLOCK_START.sub(r"\1\\\2", text)


def _ours(text: str) -> str:
    return "".join(_code(piece) if is_code else escaped(piece) for piece, is_code in code_spans(text))


def _code(text: str) -> str:
    """Only a plain identifier is set as code, where nothing can be escaped."""
    return f"`{text}`" if re.fullmatch(r"[\w./\[\] =-]+", text) else escaped(text)


def _blocks(results: Results) -> Iterator[str]:
    status = digest.status(results)
    yield f"# {escaped(results.name)}"
    yield from (f"> **{mark}.** {digest.MARKS[mark]}" for mark in digest.marks(results))
    yield f"**{'PASS' if results.passed else 'FAIL'}: {status.title}.** {status.detail}"
    yield from (f"> **Warning.** {escaped(text)}" for text in digest.leading(results))
    yield from _conclusions(results)
    points = enumerate(digest.key_points(results), 1)
    yield "\n".join(f"{rank}. **{escaped(key.topic)}:** {escaped(key.text)}" for rank, key in points)
    yield from _findings("Violations", digest.violations(results))
    yield from _table("## Studies", tables.studies(results))
    yield _paragraph(digest.processing_note(results))
    yield from _table("## Exclusions", tables.exclusions(results))
    yield from _table("## Rules that fired", tables.fired_rules(results))
    yield from _table("## Rules that could not be checked", tables.unchecked_rules(results))
    passed = [_code(r.id) for r in results.rules if r.status == "pass" and not digest.unchecked(r)]
    yield from ["## Rules that passed in full", ", ".join(passed)] if passed else []
    yield from _table("## Founding contracts", tables.contracts(results))
    yield from _table("## Links between studies", tables.links(results))
    yield from _findings("Open discrepancies and warnings", digest.warnings(results))
    yield from _table("## Decisions", tables.decisions(results))
    yield from _table("## Claims", tables.claims(results))
    yield from _analyses(results)
    yield "## Methods"
    yield from map(_paragraph, methods(results))
    if unpinned := [file.name for file in results.inputs if not file.pinned]:
        yield f"Not pinned by a hash: {escaped(listed(unpinned, 20))}."
    yield f"Run {_code(results.run_id)}, {escaped(results.created)}. The full report is `audit.html`."


def _conclusions(results: Results) -> Iterator[str]:
    if not results.verdicts:
        return
    yield from _table("## Contrasts", tables.overview(results))
    yield _paragraph(" ".join(contrasts.notes(results)))
    for part in (part for part in contrasts.parts(results) if part.verdicts):
        of = f" on {escaped(part.contrasts[0].name)}" if part.contrasts else ""
        yield from _table(f"## Verdicts{of}", tables.verdicts(part))
        if abstract := conclusions.abstract(part):
            yield f"**You may write:** {escaped(abstract)}"
        yield f"**You may not claim:** {escaped('; '.join(conclusions.forbidden(part)))}."
    if steps := conclusions.next_steps(results):
        yield "**Next steps**"
        yield "\n".join(f"{number}. {_ours(step)}" for number, step in enumerate(steps, 1))
    yield "## Findings"


def _analyses(results: Results) -> Iterator[str]:
    if digest.completed(results):
        yield "## Results" + "".join(f" ({mark.lower()})" for mark in digest.marks(results))
    for section in digest.completed(results):
        yield f"### {escaped(digest.title(section))} ({_code(section.analysis)})"
        yield _paragraph(" ".join(section.summary))
        yield from _table("", tables.metrics(digest.headline_metrics(section), MAX_METRICS))
        for grid in (chart for chart in section.charts if chart.kind == "grid"):
            yield from _table(
                f"**{escaped(grid.title)}**", tables.table(grid.columns, grid.rows, MAX_METRICS)
            )
        yield _paragraph(" ".join([section.limits, *section.notes]))
    yield from _table("## Skipped analyses", tables.skipped(results))


def _findings(title: str, groups: list[FindingGroup]) -> Iterator[str]:
    if groups:
        yield f"## {title}"
    for group in groups[:MAX_GROUPS]:
        place = f" in {escaped(group.study)}" if group.study else ""
        yield f"### {_code(group.rule)}{place} ({count(group.count, 'finding')})"
        examples = few(group, MAX_EXAMPLES)
        yield "\n".join(f"- {_paragraph(example_line(example))}" for example in examples)
        if group.count > len(examples):
            yield f"The `findings` view lists all {group.count:,}."
        yield f"**Remedy.** {_ours(group.remedy)}"
        if group.decision:
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", group.decision))])
            target = _code(group.decision_file)
            yield f"To settle it by a decision, paste this into {target} and give your reason:"
            yield f"{fence}toml\n{plain_block(group.decision)}\n{fence}"
    if len(groups) > MAX_GROUPS:
        yield f"{count(len(groups) - MAX_GROUPS, 'more group is', 'more groups are')} in `results.json`."


def _table(heading: str, table: tables.ShownTable) -> Iterator[str]:
    if not table.rows:
        return
    lines = [list(map(escaped, table.headers)), ["---:" if numeric else "---" for numeric in table.numeric]]
    lines += [[_cell(cell) for cell in row] for row in table.rows]
    yield heading
    yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if table.omitted:
        yield f"{count(table.omitted, 'more row is', 'more rows are')} in `results.json`."


def _cell(cell: tables.Cell) -> str:
    text = {"code": _code, "ours": _ours}.get(cell.style, escaped)(cell.text)
    if cell.style == "fail":
        text = f"**{text}**"
    detail = _ours(cell.detail) if cell.style == "code" else escaped(cell.detail)
    return f"{text} ({detail})" if text and detail else text or detail
