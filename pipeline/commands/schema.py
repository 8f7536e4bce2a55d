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
    if name == "results":
        from cohort_audit.pipeline.report.schema import results_schema

        return results_schema()
    from cohort_audit.contracts.declarations.project import ProjectFile
    from cohort_audit.contracts.declarations.study import StudyFile

    schema = (ProjectFile if name == "audit" else StudyFile).model_json_schema()
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(_without_nulls({**dialect, **schema}), indent=2)


def execute(args: argparse.Namespace) -> int:
    print(schema_text(args.name))
    return 0
