"""Which of a study's runs are worth downloading, by its metadata alone."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cohort_audit.contracts.errors import ContractError, InputError
from cohort_audit.contracts.findings import is_violation
from cohort_audit.contracts.messages import suggestion
from cohort_audit.contracts.records import ProjectRecords
from cohort_audit.contracts.review import review
from cohort_audit.contracts.rules import METADATA_STAGES
from cohort_audit.registry.assemble import read_study
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.metadata import join_metadata
from cohort_audit.registry.project_files import load_project

_MAX_SHOWN = 5


def wanted_runs(project: Path, study_id: str, mirrors: Sequence[Path]) -> pd.DataFrame:
    """The rows of the study's first metadata table that no metadata rule excludes, with a `sample` column."""
    declared = load_project(project)
    studies = {study.config.id: study for study in declared.studies}
    if study_id not in studies:
        raise InputError(f'The project has no study "{study_id}". {suggestion(study_id, studies)}')
    study = replace(studies[study_id], config=studies[study_id].config.model_copy(update={"profiles": None}))
    own = [decision for decision in declared.config.decisions if study_id in decision.studies]
    config = declared.config.model_copy(
        update={"decisions": [decision.model_copy(update={"studies": [study_id]}) for decision in own]}
    )
    inputs = Inputs(declared.root, mirrors)
    records = (read_study(study, config.features, inputs),)
    reviewed = review(
        ProjectRecords(config, declared.file.name, declared.file.sha256, records), METADATA_STAGES
    )
    if broken := [(rule, f) for rule, f in reviewed.findings.items if is_violation(rule, f)]:
        lines = [f"  {rule.id}: {finding.sample or study_id}: {finding.message}" for rule, finding in broken]
        remedy = f"The metadata of {study_id} breaks a contract, so it is not known which runs to fetch."
        raise ContractError("\n".join([remedy, *lines[:_MAX_SHOWN], broken[0][0].remedy]))
    joined = join_metadata(study, inputs)
    tables = [table.cells.set_axis(table.columns, axis=1) for _, table in joined.blocks[0].tables]
    rows = pd.concat([table.loc[:, ~table.columns.duplicated()] for table in tables], ignore_index=True)
    rows = rows.fillna("").assign(sample=joined.keys).drop(index=list(joined.unselected))
    return rows[rows["sample"].isin(reviewed.project.studies[study_id].active)].reset_index(drop=True)
