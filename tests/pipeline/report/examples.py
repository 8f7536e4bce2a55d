"""Simulated `Results` values: a typical run, a blocked one, one with hostile names, and a huge one."""

import hashlib
import itertools

from cohort_audit.audits.results import (
    Bars,
    Caveat,
    Estimate,
    Forest,
    Grid,
    HeatMap,
    Metric,
    Plot,
    Section,
    Series,
    Verdict,
)
from cohort_audit.contracts.declarations.decisions import decision_block
from cohort_audit.pipeline.report.model import (
    Claim,
    Coverage,
    Decision,
    Example,
    Exclusion,
    FindingGroup,
    InputFile,
    Link,
    Results,
    RuleResult,
    Study,
    StudyStatus,
)

NAMES = ("SIM-SURVEY", "SIM-TONGUE", "SIM-REPEAT", "SIM-CLINIC")
HOSTILE = (
    "<script>alert(1)</script>",
    "_cost $\\frac{ in $ | `x` *y* [z](z.html) ]]> &amp;",
    'bell\x07\x1b[2J\u202e\uffff\nid="a" url(#b) 口腔',
    "../../" + "long" * 60,
)


def changed(record, **fields):
    return record.model_copy(update=fields)


def study(name, role="source", cases=40, controls=60, exclusions=(), **more):
    fields = {"blocked": 0, "validated": cases + controls, "has_profiles": True, "has_subjects": True} | more
    return Study(
        id=name,
        role=role,
        country="Simland",
        condition="simulated disease",
        specimens=["saliva"],
        deposited=fields["validated"] + fields["blocked"] + sum(e.samples for e in exclusions),
        exclusions=list(exclusions),
        cases=cases,
        controls=controls,
        preparation="counts; 320 features to 88 genera",
        **fields,
    )


def rule(rule_id, effect, names, fired=(), lacking=()):
    entries = [
        StudyStatus(study=name, status="not checkable", missing="no `subject` field is declared")
        if name in lacking
        else StudyStatus(study=name, status="fail" if name in fired else "pass")
        for name in names
    ]
    status = "fail" if fired else "not checkable" if len(lacking) == len(names) else "pass"
    return RuleResult(
        id=rule_id, summary=f"what {rule_id} looks for", effect=effect, status=status, studies=entries
    )


def auc(analysis, cohort, value, **more):
    return Metric(
        analysis=analysis,
        cohort=cohort,
        metric="auc",
        value=value,
        low=value - 0.06,
        high=value + 0.06,
        n=100,
        **more,
    )


def forest_section(analysis, title, metrics):
    estimates = [Estimate(label=m.cohort, value=m.value, low=m.low, high=m.high) for m in metrics]
    text = f"{title}: AUC {metrics[0].value:.2f} on {metrics[0].cohort}."
    return Section(
        analysis=analysis,
        title=title,
        summary=[text],
        limits="It shows discrimination in these studies, not clinical usefulness.",
        method=f"The {analysis} analysis used 7 folds.",
        metrics=metrics,
        charts=[Forest(title=title, estimates=estimates)],
    )


def other_charts(names):
    return [
        Bars(
            title="Importance",
            x_label=names[1],
            bars=[Estimate(label=n, value=i + 0.5) for i, n in enumerate(names)],
        ),
        *(
            Plot(
                title=f"{style} of {names[0]}",
                x_label="Depth",
                y_label="AUC",
                style=style,
                series=[
                    Series(label=n, x=[1, 10, 100], y=[0.5, 0.6, 0.7 + i / 500]) for i, n in enumerate(names)
                ],
                log_x=style == "lines",
                x_marks={names[1]: 10},
                y_marks={"chance": 0.5},
            )
            for style in ("lines", "curves", "points", "steps")
        ),
        Grid(title="Cohorts", columns=["study", names[1]], rows=[[name, "12"] for name in names]),
        HeatMap(
            title="Directions",
            value_label="r",
            rows=list(names),
            columns=list(names),
            values=[
                [None if a == b else (a - b) / len(names) for a in range(len(names))]
                for b in range(len(names))
            ],
        ),
    ]


def analyses(names):
    caveat = Caveat(kind="one sample", text="assumes one sample a person")
    scored = [auc("transfer", name, 0.54, note=caveat.text, caveats=[caveat]) for name in names[2:]]
    baselines = [
        auc("baselines", "all", 0.8, variant="covariates"),
        auc("baselines", "all", 0.52, variant="depth"),
        auc("baselines", names[2], 0.51, variant="transfer: covariates"),
        auc("baselines", names[2], 0.58, variant="transfer: depth"),
        auc("baselines", names[3], 0.99, variant="within: depth"),
    ]
    return [
        forest_section("pooled", "Pooled cross-validation", [auc("pooled", "all", 0.687)]),
        forest_section("transfer", "Transfer to benchmarks", scored),
        forest_section("baselines", "Baselines", baselines),
        Section(
            analysis="markers", title="Markers", summary=["Directions vary."], charts=other_charts(names)
        ),
        Section(analysis="portability", title="Portability", skipped="Needs five groups; there are two."),
    ]


def verdicts(names):
    def judged(question, cohort, verdict, value, reason=""):
        bounds = {
            "low": value - 0.06,
            "high": value + 0.06,
            "p_adjusted": 0.01 if verdict == "supported" else 0.4,
        }
        return Verdict(
            question=question, cohort=cohort, verdict=verdict, value=value, reason=reason, **bounds
        )

    return [
        judged("signal", "all", "supported", 0.66),
        Verdict(question="signal", cohort=names[1], verdict="withheld", reason=f"a batch in {names[1]}"),
        Verdict(question="transfer", cohort=names[1], verdict="withheld", reason=f"a batch in {names[1]}"),
        *(judged("transfer", name, "not shown", 0.54, "the interval includes 0.5") for name in names[2:]),
        judged("added_value", "all", "not shown", 0.01, "the interval includes no change"),
    ]


def typical(names=NAMES, with_analyses=True):
    survey, tongue, repeat, clinic = names[:4]
    excluded = [Exclusion(rule="profile.depth", samples=14), Exclusion(rule="label.excluded", samples=16)]
    stool = [
        Exclusion(rule="specimen.site", samples=50),
        Exclusion(rule="profile.site", samples=1, by_decision=True),
    ]
    return Results(
        run_id="0123456789abcdef",
        created="2030-01-02T03:04:05+00:00",
        command="run" if with_analyses else "check",
        name=f"demo of {survey}",
        target="disease status",
        kind="taxa",
        site="oral",
        simulated=True,
        passed=True,
        verdicts=verdicts(names) if with_analyses else [],
        studies=[
            study(survey, cases=130, controls=1070, exclusions=excluded),
            study(tongue, exclusions=stool, aliases=[tongue.lower()], publications=["doi:10.0000/simulated"]),
            study(repeat, "benchmark", standing="exploratory", looks=3, has_subjects=False),
            *(study(name, "benchmark", standing="confirmatory", looks=1) for name in names[3:]),
        ],
        rules=[
            rule("identity.duplicate_key", "violation", names),
            rule("identity.repeats", "warning", names, lacking=[repeat]),
            rule("specimen.site", "exclusion", names, fired=[tongue]),
            rule("specimen.conflict", "violation", names),
            rule("label.excluded", "exclusion", names, fired=[survey]),
            rule("profile.depth", "exclusion", names, fired=[survey]),
            rule("profile.sex", "warning", names, lacking=names),
            rule("counts.published", "warning", names, fired=[tongue]),
        ],
        findings=[
            FindingGroup(
                rule="counts.published",
                severity="warning",
                study=tongue,
                count=1,
                examples=[Example(sample=None, message="The publication states 39 cases; 40 were deposited")],
                remedy="Ask the authors, and report both numbers.",
            )
        ],
        links=[
            Link(study_a=tongue, study_b=repeat, kind="accession", shared=12),
            Link(
                study_a=survey, study_b=clinic, kind="publication", shared=1, detail="doi:10.0/x", lifted=True
            ),
        ],
        decisions=[
            Decision(
                file="studies/tongue.toml",
                study=tongue,
                rule="profile.site",
                action="exclude",
                targets=[f"{tongue}-7"],
                matched=1,
                reason=f"Stool-like profile, unlike those of {survey}.",
            )
        ],
        coverage=[
            Coverage(study=n, vocabulary=80, never_observed=9, zero_share=0.41, reads_outside=0.03)
            for n in names
        ],
        claims=[Claim(metric=f"transfer/{repeat}/auc", stated="0.54", found=0.54, status="pass")]
        * with_analyses,
        analyses=analyses(names) if with_analyses else [],
        settings={
            "eligibility": {"site": "oral", "min_reads": 1000},
            "features": {"kind": "taxa", "rank": "genus", "max_features": 139, "vocabulary": None},
            "model": {"estimator": "catboost", "seed": 42},
            "analyses": {"folds": 7},
        },
        inputs=[
            InputFile(
                name=f"data/{name}.tsv",
                sha256=hashlib.sha256(name.encode()).hexdigest(),
                url="https://example.org/table.tsv" if name == clinic else None,
                pinned=name != clinic,
            )
            for name in names
        ],
        versions={"cohort-audit": "0.1.0", "catboost": "1.2.10"},
    )


def blocked(names=NAMES):
    """Still holds its analyses, which no report may show."""
    results = typical(names)
    samples = [f"{names[1]}-{number}" for number in range(9)]
    conflict = FindingGroup(
        rule="specimen.conflict",
        severity="error",
        study=names[1],
        count=9,
        examples=[
            Example(sample=s, message="The alias says feces, the constant says tongue") for s in samples[:3]
        ],
        remedy="Mend the `specimen` sources so that they agree.",
        decision=decision_block("specimen.conflict", "exclude", samples=samples),
        decision_file="studies/tongue.toml",
    )
    fired = rule("specimen.conflict", "violation", names, fired=[names[1]])
    return changed(
        results,
        passed=False,
        claims=[],
        findings=[*results.findings, conflict],
        rules=[fired if entry.id == fired.id else entry for entry in results.rules],
        studies=[study(s.id, blocked=9) if s.id == names[1] else s for s in results.studies],
    )


def mismatched():
    results = typical()
    finding = FindingGroup(
        rule="claims.mismatch",
        severity="error",
        study=None,
        count=1,
        examples=[Example(sample=None, message="pooled/all/auc is stated as 0.75")],
        remedy="Correct the manuscript.",
    )
    claim = Claim(metric="pooled/all/auc", stated="0.75", found=0.687, status="fail")
    return changed(results, passed=False, findings=[finding], claims=[claim])


def huge():
    """100 studies with long names, all linked, and 20,000 metrics."""
    names = [f"SIM-{'a-rather-long-study-name-' * 3}{number:03}" for number in range(100)]
    results = typical(names)
    pairs = list(itertools.combinations(names, 2))
    matrix = forest_section(
        "matrix", "Study by study", [auc("matrix", a, 0.6, variant=b) for a, b in pairs] * 4
    )
    warning = results.findings[0]
    return changed(
        results,
        links=[Link(study_a=a, study_b=b, kind="publication", shared=1) for a, b in pairs],
        findings=[changed(warning, study=name, rule=f"label.rule{n}") for name in names for n in range(8)],
        analyses=[*results.analyses, matrix],
    )
