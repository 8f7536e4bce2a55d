"""`cohort-audit schema`."""

import argparse
import json

HELP = "print the JSON Schema of audit.toml, a study file or results.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=("audit", "study", "results"))


def _without_nulls(node: object) -> object:
    """TOML has no null: a key is left out instead, and editors should not offer one."""
    if isinstance(node, list):
        return [_without_nulls(item) for item in node if item != {"type": "null"}]
    if isinstance(node, dict):
        return {key: _without_nulls(value) for key, value in node.items() if value is not None}
    return node


def schema_text(name: str) -> str:
    from cohort_audit.contracts.declarations.project import ProjectFile
    from cohort_audit.contracts.declarations.study import StudyFile
    from cohort_audit.pipeline.report.model import Results

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    if name == "results":
        return json.dumps(dialect | Results.model_json_schema(mode="serialization"), indent=2)
    schema = (ProjectFile if name == "audit" else StudyFile).model_json_schema()
    return json.dumps(_without_nulls(dialect | schema), indent=2)


def execute(args: argparse.Namespace) -> int:
    print(schema_text(args.name))
    return 0
