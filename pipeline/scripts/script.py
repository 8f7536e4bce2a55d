"""One run of a script, from its input files to its scores."""

import tempfile
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from cohort_audit.audits.models.samples import Samples
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.records import ResultRecords
from cohort_audit.pipeline.report.wording import plain_block
from cohort_audit.pipeline.scripts.command import Command
from cohort_audit.pipeline.scripts.processes import Processes
from cohort_audit.pipeline.scripts.tables import Dealt, mean_scores, read_scores

_FORM = "Its last argument is the file to write: the columns `sample` and `score`, higher for a case."
_HOLD_OUT = "If it holds a test set out, write every row, with a column `set` that says `train` or `test`."
CONSTANT = "gave every sample the same score"


@dataclass(eq=False)
class Script:
    command: Command
    processes: Processes
    seed: int
    last_errors: str = ""

    def __getstate__(self) -> object:
        """All that decides its results, by which the cache of fits knows it."""
        return self.command.identity, self.seed, str(Path.cwd())

    def __sklearn_clone__(self) -> Self:
        return self

    def failure(self, problem: str, errors: str | None = None) -> InputError:
        errors = (self.last_errors if errors is None else errors).strip()
        tail = f"\nThe end of its error output:\n{textwrap.indent(plain_block(errors), '  ')}"
        return InputError(f"`{self.command.name}` {problem}{tail if errors else ''}")

    def run(self, dealt: Dealt, labels: np.ndarray, profiles: Path, wanted: np.ndarray) -> ResultRecords:
        """Each id in `wanted` must come back with a score, or be marked as a training row."""
        with tempfile.TemporaryDirectory(dir=self.processes.folder, ignore_cleanup_errors=True) as folder:
            metadata, scores = Path(folder, "metadata.csv"), Path(folder, "scores.csv")
            dealt.write_metadata(metadata, labels)
            code, errors = self.processes.run(self.command.words, [metadata, profiles, scores])
            self.last_errors = errors
            if code:
                raise self.failure(f"ended with exit code {code}.", errors)
            if not scores.is_file():
                raise self.failure(f"wrote no scores. {_FORM}", errors)
            try:
                records = read_scores(scores)
            except InputError as error:  # whose remedy names keys of [[results]]
                raise self.failure(f"wrote {str(error).partition('. ')[0]}. {_FORM}", errors) from error
        trained = [] if records.training is None else records.training["id"]
        if lacking := len(set(wanted[np.isnan(mean_scores(records, wanted))]).difference(trained)):
            problem = f"gave no score to {lacking:,} of the {len(wanted):,} samples that need one"
            raise self.failure(f"{problem}. {_HOLD_OUT if len(wanted) == len(labels) else _FORM}", errors)
        return records

    def __call__(
        self, train: Samples, is_case: np.ndarray, scored: Samples, names: Sequence[str]
    ) -> np.ndarray:
        """As the model of one fit."""
        rows, first = np.unique(np.concatenate([scored.rows, train.rows]), return_index=True)
        labels = np.concatenate([np.full(len(scored), ""), np.where(is_case, "case", "control")])
        values = np.vstack([scored.amounts(names), train.amounts(names)])
        dealt = Dealt(train.data, rows, self.seed)
        wanted = dealt.ids[np.searchsorted(rows, scored.rows)]
        with tempfile.TemporaryDirectory(dir=self.processes.folder, ignore_cleanup_errors=True) as folder:
            dealt.write_profiles(profiles := Path(folder, "profiles.csv"), values[first], names)
            scores = mean_scores(self.run(dealt, labels[first], profiles, wanted), wanted)
        if np.isnan(scores).any():
            raise self.failure(f"marked rows to score as training rows. {_FORM}")
        return scores
