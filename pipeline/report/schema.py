"""The published schema of results.json."""

import json

from cohort_audit.pipeline.report.model import Results


def results_schema() -> str:
    schema = Results.model_json_schema(mode="serialization")
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2)
