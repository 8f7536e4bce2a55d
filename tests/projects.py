"""Small simulated projects for the tests, and ways to run them."""

import zlib

import duckdb
import great_expectations  # noqa: F401  # once, and not in a second process for every run
import numpy as np
import pandas as pd

from cohort_audit.contracts.findings import severity
from cohort_audit.pipeline.audit import main
from cohort_audit.pipeline.run.examine import examine
from scripts.simulate_demo import GUT, counts

LABEL = 'label = { column = "group", map = { T2D = "case", healthy = "control" } }'
SPECIMEN = 'specimen = { column = "site" }'


def decision(rule, action, samples=None, **more):
    lines = [f'rule = "{rule}"', f'action = "{action}"', 'reason = "Checked with the depositor."']
    lines += [f"{key} = {value!r}" for key, value in {"samples": samples, **more}.items() if value]
    return "\n[[decisions]]\n" + "\n".join(lines) + "\n"


def metadata_of(study, size=12, **columns):
    ids = [f"{study}{number}" for number in range(1, size + 1)]
    return pd.DataFrame({"id": ids, "group": ["T2D", "healthy"] * (size // 2), "site": "saliva"} | columns)


def profiles_of(study, metadata):
    """Taxa in rows."""
    rng = np.random.default_rng(zlib.crc32(study.encode()))
    return counts(rng, (metadata["group"] == "T2D").to_numpy()).set_axis(metadata["id"]).T


def with_stool(table, *samples):
    stool = counts(np.random.default_rng(1), np.zeros(len(samples)), GUT).set_axis(samples).T
    return pd.concat([table.drop(columns=list(samples)), stool], axis=1).fillna(0).astype(int)


def changed(frame, sample, **cells):
    frame = frame.astype(object)
    for column, value in cells.items():
        frame.loc[frame["id"] == sample, column] = value
    return frame


class Project:
    def __init__(self, folder, site="oral"):
        self.folder = folder
        (folder / "studies").mkdir(parents=True)
        eligibility = f'eligibility = {{ site = "{site}" }}' if site else ""
        self.write("audit.toml", f'name = "test"\ntarget = "disease"\nsimulated = true\n{eligibility}\n')

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def append(self, name, text):
        self.write(name, (self.folder / name).read_text("utf-8") + text + "\n")

    def edit(self, name, old, new):
        text = (self.folder / name).read_text("utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def study(
        self,
        id,
        metadata=None,
        profiles=True,
        role="source",
        top="",
        fields="",
        end="",
        specimen=SPECIMEN,
        label=LABEL,
        under_profiles="",
    ):
        metadata = metadata_of(id) if metadata is None else metadata
        metadata.to_csv(self.folder / f"studies/{id}.csv", index=False)
        text = f'id = "{id}"\nrole = "{role}"\n{top}\n[[metadata]]\nfile = "{id}.csv"\nkey = "id"\n'
        if profiles is not None:
            table = profiles_of(id, metadata.drop_duplicates("id")) if profiles is True else profiles
            table.to_csv(self.folder / f"studies/{id}.counts.csv", index_label="taxon")
            text += f'[profiles]\nfile = "{id}.counts.csv"\n{under_profiles}\n'
        self.write(f"studies/{id}.toml", f"{text}[fields]\n{specimen}\n{label}\n{fields}\n{end}\n")
        return self

    def review(self):
        return Reviewed(examine(self.folder, []).review)

    def cli(self, command, *arguments):
        positional = list(arguments[:1]) if command in ("sql", "explain") else []
        return main([command, *positional, str(self.folder), *map(str, arguments[len(positional) :])])

    def sql(self, query):
        return query_warehouse(self.folder, query)

    def outputs(self):
        paths = [self.folder / "warehouse.duckdb", *(self.folder / "reports").rglob("*.*")]
        return {path: path.read_bytes() for path in paths}


class Demo(Project):
    def __init__(self, folder):
        self.folder = folder
        assert main(["init", "--demo", str(folder)]) == 0


def query_warehouse(folder, query):
    with duckdb.connect(folder / "warehouse.duckdb", read_only=True) as connection:
        return connection.execute(query).fetchall()


class Reviewed:
    def __init__(self, review):
        self.review = review
        self.studies = review.project.studies
        self.broken = review.findings.broken_rules

    def findings(self, rule):
        return [finding for found, finding in self.review.findings.items if found.id == rule]

    def flagged(self, rule):
        return sorted(finding.sample for finding in self.findings(rule))

    def messages(self, rule):
        return " | ".join(finding.message for finding in self.findings(rule))

    def severities(self, rule):
        return {severity(found, finding) for found, finding in self.review.findings.items if found.id == rule}

    def status(self, rule, study="A"):
        return self.review.findings.outcomes[rule][study].status

    def excluded(self, study="A"):
        return {sample: why.rule for sample, why in self.studies[study].excluded.items()}

    @property
    def links(self):
        return [(link.study_a, link.study_b, link.kind, link.shared) for link in self.review.project.links]
