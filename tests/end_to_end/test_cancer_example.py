"""examples/colorectal-cancer on the public files. Its models take minutes, so they are left to its claims."""

import shutil
import tomllib
from pathlib import Path

from cohort_audit.pipeline.audit import main
from tests.projects import query_warehouse

EXAMPLE = Path(__file__).parents[2] / "examples/colorectal-cancer"
LEADING = ("5867", "Gemella morbillorum", "Parvimonas micra", "animalis", "Peptostreptococcus stomatis")


def test_the_known_markers_are_found_without_the_confounded_study(tmp_path, real_data):
    ignored = shutil.ignore_patterns("*.duckdb", "*.ledger", "reports")
    folder = shutil.copytree(EXAMPLE, tmp_path / "cancer", ignore=ignored)
    assert main([str(folder), "--mirror", str(real_data), "--only", "associations", "--jobs", "1"]) == 0

    def sql(query):
        return query_warehouse(folder, query)

    assert sql("SELECT count(*), count(*) FILTER (status = 'validated') FROM samples") == [(566, 565)]
    assert sql("FROM study_links") == []
    assert sql("SELECT study FROM validated.studies WHERE spoiled_by != []") == [("DE-CRC",)]
    assert sql(
        "SELECT count(DISTINCT study), count(*) FILTER (study = 'DE-CRC') FROM association_studies"
    ) == [(4, 0)]
    top = [name for (name,) in sql("SELECT feature FROM associations WHERE effect > 0 ORDER BY p LIMIT 15")]
    assert [marker for marker in LEADING if not any(marker in name for name in top)] == []
    claims = tomllib.loads((folder / "audit.toml").read_text("utf-8"))["claims"]
    claimed = {claim["metric"]: float(claim["value"]) for claim in claims}
    assert sql("SELECT count(*) FROM associations WHERE q < 0.05") == [
        (claimed["associations/all/discoveries"],)
    ]
