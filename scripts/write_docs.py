"""Writes the parts of the manual whose facts are in the code, and the JSON Schemas.

python -m scripts.write_docs
"""

import argparse
import json
import re
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import duckdb
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.declarations.study import Source, StudyFile
from cohort_audit.contracts.messages import models_in
from cohort_audit.contracts.rules import RULES
from cohort_audit.pipeline.audit import COMMANDS, main
from cohort_audit.pipeline.explain.rule import described
from cohort_audit.registry.warehouse.reading import script

DOCS = Path(__file__).parents[1] / "docs"
_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_VIEWS = """
    SELECT replace(schema_name || '.' || table_name, 'main.', '') AS name,
           list(column_name ORDER BY column_index)
    FROM duckdb_columns() WHERE schema_name <> 'store' AND NOT internal GROUP BY name"""


def rules() -> Iterator[str]:
    for rule in RULES.values():
        heading, example, meaning, remedy = described(rule)
        yield f"### {heading}\n\n    {example}\n\n{meaning}\n\n{remedy}\n"


def commands() -> Iterator[str]:
    explained: set[tuple[str, str | None]] = set()
    for name, command in COMMANDS.items():
        command.add_arguments(parser := argparse.ArgumentParser(add_help=False))
        actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
        usage, lines, again = [name], [], []
        for action in actions:
            value = "|".join(map(str, action.choices or ())) or action.metavar or action.dest.upper()
            flag = " ".join([*action.option_strings, *([] if action.nargs == 0 else [str(value)])])
            if not action.option_strings:
                usage.append(f"[{flag}]" if action.nargs in ("?", "*") else flag)
            if (flag, action.help) in explained:
                again += [f"`{option}`" for option in action.option_strings]
            elif action.option_strings or (action.help and flag != "PROJECT"):
                lines.append(f"- `{flag}`{': ' if action.help else ''}{action.help or ''}")
            explained.add((flag, action.help))
        also = f" It takes {', '.join(again)}." if again else ""
        yield "\n".join([f"**`{' '.join(usage)}`**: {command.HELP}.{also}\n", *lines, ""]).replace(
            "\n\n\n", "\n\n"
        )


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [f"`{choice}`" for choice in get_args(annotation) if isinstance(choice, str)]
    return [choice for argument in get_args(annotation) for choice in _choices(argument)]


def _key(name: str, field: FieldInfo) -> str:
    is_plain = not field.is_required() and field.default not in (None, [], {})
    default = f" ({json.dumps(field.default)})" if is_plain else " (required)" * field.is_required()
    choices = ", ".join(_choices(field.annotation))
    text = " ".join(filter(None, [choices and f"{choices}.", *(field.description or "").split()]))
    return f"- `{field.alias or name}`{default}{': ' if text else ''}{text}"


def _table(title: str, model: type[BaseModel], prefix: str, seen: set[type[BaseModel]]) -> Iterator[str]:
    lines, inner = [], []
    for name, field in model.model_fields.items():
        tables = [
            one for one in models_in(field.annotation) if "url" not in one.model_fields and one is not Source
        ]
        if not tables:
            lines.append(_key(name, field))
        elif tables[0] not in seen:
            seen.add(tables[0])
            brackets = "[[{}]]" if get_origin(field.annotation) is list else "[{}]"
            inner += _table(f"`{brackets.format(prefix + name)}`", tables[0], f"{prefix}{name}.", seen)
    bare = [line.removeprefix("- ") for line in lines if ": " not in line]
    lines = [*([f"- {', '.join(bare)}"] if bare else []), *(line for line in lines if ": " in line)]
    about = " ".join((model.__doc__ or "").split()) if prefix or model is Source else ""
    yield "\n".join([f"**{title}** {about}".rstrip(), "", *lines, ""])
    yield from inner


def keys() -> Iterator[str]:
    seen: set[type[BaseModel]] = set()
    yield from ("### audit.toml\n", *_table("At the top", ProjectFile, "", seen))
    yield from ("### A study file\n", *_table("At the top", StudyFile, "", seen))
    yield from _table(
        "Each field and covariate is a source, or a list of them that must agree.", Source, "", seen
    )


def views() -> Iterator[str]:
    """A view is described by the comment above it."""
    text = "\n".join(map(script, ("schema.sql", "verdicts.sql", "validated.sql")))
    with duckdb.connect() as connection:
        columns = dict(connection.execute(text).execute(_VIEWS).fetchall())
    for comment, name in re.findall(r"((?:^--.*\n)*)^CREATE (?:OR REPLACE )?VIEW (?!store)(\S+)", text, re.M):
        meaning = " ".join(comment.replace("--", " ").split())
        yield f"- **`{name}`**: `{', '.join(columns[name])}`. {meaning}".rstrip()


def renewed(page: str) -> str:
    parts = {part.__name__: part for part in (rules, commands, keys, views)}
    return _BLOCK.sub(lambda found: found[1] + "\n".join(parts[found[2]]()).rstrip() + "\n" + found[3], page)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(renewed(path.read_text("utf-8")), "utf-8")
    for name in ("audit", "study", "results"):
        with (
            (DOCS / f"schemas/{name}.schema.json").open("w", encoding="utf-8") as file,
            redirect_stdout(file),
        ):
            main(["schema", name])
