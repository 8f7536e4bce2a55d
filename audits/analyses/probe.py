"""What a whole outside analysis scored on shuffled labels."""

from cohort_audit.audits.analyses.permutation import show_null
from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.stats.resampling import permutation_p
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.wording import count


def run(context: Context, writeup: Writeup) -> Steps[None]:
    trial = next((result.trial for result, _ in context.data.results if result.trial), None)
    if trial is None:
        raise Unsupported("It needs a script: run `cohort-audit probe COMMAND`.")
    yield []
    null, samples = trial.null, len(context.labels)
    writeup.add("all", "auc", trial.auc, n=samples)
    interval = trial.null_bound(0.025), trial.null_bound(0.975)
    writeup.add("all", "null_auc", float(null.mean()), n=len(null), interval=interval)
    writeup.add("all", "p", permutation_p(trial.auc, null), n=len(null))
    writeup.add("all", "renamed_auc", trial.renamed_auc, n=samples)
    show_null(writeup, "Your analysis on shuffled labels", "AUC", trial.auc, null)

    if trial.is_inflated:
        outcome = "So it sees the labels of the rows that it scores"
    elif trial.doubt:
        outcome = f"But {trial.doubt[0]}, so it is judged as scores alone"
    elif trial.has_lead:
        outcome = "It shows no inflation, so it has earned its verdicts"
    elif trial.auc < null.min():
        outcome = "That is below every shuffle: check that `score` is higher for a case"
    else:
        outcome = "It shows no inflation, and does not stand out from the shuffles"
    writeup.say(f"Over {count(len(null), 'shuffle')}, {trial.in_words}. {outcome}")
    writeup.limits = "Choices made before the script was written cannot be seen, even if it passes."
    writeup.method = (
        f"The whole analysis was repeated on {count(len(null), 'shuffle')} of the labels, within studies and "
        "with each person's samples kept together, and the mean of those AUCs was compared with 0.5 by a "
        "one-sided t test. It was run once more with the features' names dealt at random."
    )
