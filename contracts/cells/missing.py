"""Cells that hold no answer."""

import re

from cohort_audit.contracts.cells.specimens import is_placeholder

# A spreadsheet's errors in any language (`#REF!`, `#WERT!`), and the words of a test or a question left open.
_NO_ANSWER = re.compile(
    r"#[^\W\d_][\w/¡¿ ]*[!?]|#[¡¿]\S+|#n/?[avd]|err:\d+|error"
    r"|(not|un)[\W_]*(yet )?(done|tested|measured|assessed|performed|evaluated|examined)"
    r"|not (asked|answered|stated|sure)"
    r"|(don'?t|do not) know|no (answer|response|result|information|info)|refused|declined|pending|todo"
    r"|prefer not to (say|answer)|inconclusive|indeterminate|n\.?[kr]\.",
    re.IGNORECASE,
)


def says_nothing(cell: str) -> bool:
    return is_placeholder(cell) or bool(_NO_ANSWER.fullmatch(cell.strip()))
