import shutil

import pytest

from tests.pipeline.report.examples import HOSTILE

QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
CLIPPED_TEXT = """[...document.querySelectorAll('svg text')].filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.closest('svg').getBoundingClientRect();
    return inner.left < outer.left - 2 || inner.right > outer.right + 2
        || inner.top < outer.top - 2 || inner.bottom > outer.bottom + 2;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a report; the test fails on any console message, dialog or request for another file."""
    page, events = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, events.append)
    page.on("request", lambda request: request.url.endswith("/audit.html") or events.append(request))

    def opened(folder, width=1100):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((folder / "audit.html").as_uri())
        return page

    yield opened
    page.close()
    assert events == []


@pytest.mark.parametrize("report", ["hostile", "hostile_blocked"])
def test_a_study_named_script_stays_text(visit, report, request):
    page = visit(request.getfixturevalue(report))
    assert page.locator("script, img, iframe, a:not([href^='#'])").count() == 0
    assert HOSTILE[0] in page.inner_text("h1")
    assert HOSTILE[0] in page.inner_text("#studies")
    assert HOSTILE[1] in page.inner_text("#studies")
    assert HOSTILE[0] in page.text_content("#links svg")


@pytest.mark.parametrize("report", ["typical", "hostile", "hostile_blocked", "huge"])
def test_the_page_fits_a_phone_and_no_label_is_cut_off(visit, report, request):
    page = visit(request.getfixturevalue(report), width=360)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate(OVERFLOW) == 0
    assert page.evaluate(CLIPPED_TEXT) == []


def test_ids_are_unique_and_every_reference_finds_its_own(visit, hostile):
    page = visit(hostile)
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(element => element.id)")
    assert len(ids) == len(set(ids))
    targets = page.evaluate(
        """[...document.querySelectorAll('a, use, [clip-path]')].map(element =>
            ['href', 'xlink:href', 'clip-path'].map(name => element.getAttribute(name)).find(Boolean))"""
    )
    assert len(targets) > 50
    assert {target.partition("#")[2].rstrip(")") for target in targets} <= set(ids)


def test_the_verdicts_and_their_plot_are_on_the_first_screen(visit, typical):
    page = visit(typical)
    assert "Pass" not in page.inner_text("#status")
    assert "withheld" in page.inner_text("#verdicts")
    assert page.evaluate("document.querySelector('#verdicts svg').getBoundingClientRect().bottom") < 800
    assert page.locator("#key-points li").count() == 3


def test_not_checkable_is_apart_from_pass(visit, typical):
    page = visit(typical)
    unchecked, passed = page.inner_text("#not-checkable"), page.text_content("#passed")
    assert "profile.sex" in unchecked and "no subject field is declared" in unchecked
    assert "profile.sex" not in passed
    assert "identity.repeats" in unchecked and "in only 3 of 4 studies" in passed


def test_the_page_holds_each_part(visit, typical):
    page = visit(typical)
    expected = {
        "studies": ["exploratory, 3 looks", "confirmatory"],
        "links": ["12 shared accessions", "lifted by a decision"],
        "discrepancies": ["states 39 cases"],
        "decisions": ["Stool-like profile"],
        "coverage": ["Never observed in this study", "Zero in this sample", "9 of 80"],
        "claims": ["transfer/SIM-REPEAT/auc"],
        "results": [
            "covariates alone",
            "not clinical usefulness",
            "Needs five groups",
            "one sample a person",
        ],
        "methods": ["The pooled analysis used 7 folds.", "quick run"],
        "checklists": ["STORMS", "TRIPOD+AI", "DOME"],
        "inputs": ["unpinned", "catboost 1.2.10", "min_reads = 1000"],
    }
    for section, phrases in expected.items():
        for phrase in phrases:
            assert phrase in page.inner_text(f"#{section}")


def test_in_print_nothing_runs_off_the_page_and_the_metrics_unfold(visit, typical):
    page = visit(typical, width=688)  # A4 within the margins
    assert not page.evaluate("document.querySelector('.metrics').checkVisibility()")
    page.emulate_media(media="print")
    assert page.evaluate(OVERFLOW) == 0
    assert page.evaluate("document.querySelector('.metrics').checkVisibility()")
