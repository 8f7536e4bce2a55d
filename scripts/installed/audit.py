"""Installed as pipeline/audit.py, so that `python -m pipeline.audit` also works outside a clone."""

import sys

from cohort_audit.pipeline.audit import program

if __name__ == "__main__":
    sys.exit(program())
