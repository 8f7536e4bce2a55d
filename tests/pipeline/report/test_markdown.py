import pytest
from markdown_it import MarkdownIt

from cohort_audit.pipeline.report.markdown import audit_markdown
from cohort_audit.pipeline.report.model import Example
from tests.pipeline.report import examples
from tests.pipeline.report.examples import changed

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NAMES = [
    *examples.HOSTILE[:2],
    "# heading",
    "1. list",
    "- list",
    "---",
    "![x](y)",
    "~~gone~~",
    "__bold__ a_b",
    "a\\|b",
    "``` fence",
    "<!-- hidden",
]


def structure(results):
    tokens = PARSER.parse(audit_markdown(results))
    leaves = [leaf for token in tokens for leaf in token.children or [token]]
    return [leaf.type for leaf in leaves if leaf.type not in ("text", "code_inline")], [
        leaf.content for leaf in leaves
    ]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("example", [examples.typical, examples.blocked])
def test_a_name_adds_no_markup_and_reads_as_written(example, name):
    markup, text = structure(example((f"{name} 1", name, f"{name} 3", f"{name} 4")))
    assert markup == structure(example(("a, 1", "a, 2", "a, 3", "a, 4")))[0]
    assert any(piece.startswith(f"{name} (Simland") for piece in text)


def test_the_summary_keeps_its_verdict_and_stays_under_the_limit_whatever_the_findings():
    results = examples.blocked()
    long = changed(results.findings[-1], examples=[Example(sample="s", message="é" * 30_000)])
    text = audit_markdown(changed(results, findings=[changed(long, decision_file=str(n)) for n in range(40)]))
    assert len(text.encode()) < 1_000_000
    assert "FAIL: Contracts broken" in text and "Too long for a job summary" in text
