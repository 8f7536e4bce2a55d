"""The wheel, built as from a clone without symlinks, beside a user's modules of the same names."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = ("audits", "contracts", "pipeline", "registry")
SCRIPT = """
import cohort_audit, registry, contracts.mine, audits.mine
from cohort_audit.taxonomy import harmonise

print(registry.NAME, contracts.mine.NAME, audits.mine.NAME, harmonise("Prevotella_7", "genus"))
print(cohort_audit.load("project").validated().X.shape[0], "site-packages" in cohort_audit.__file__)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a process that finds cohort-audit in the wheel's files only."""
    clone, site = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("site-packages")
    for folder in (*FOLDERS, "cohort_audit", "scripts"):
        shutil.copytree(ROOT / folder, clone / folder, symlinks=True)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    for folder in FOLDERS:
        (clone / "cohort_audit" / folder).unlink()
        (clone / "cohort_audit" / folder).write_text(f"../{folder}")
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"],
        cwd=clone,
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next((clone / "dist").iterdir())) as wheel:
        wheel.extractall(site)
        assert [name for name in wheel.namelist() if not name.startswith("cohort_audit")] == [
            "pipeline/audit.py"
        ]
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *libraries])}


def python(environment, folder, *arguments):
    # -S: no .pth file may lead back to the clone.
    done = subprocess.run(
        [sys.executable, "-S", *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_users_own_modules_keep_their_names(installed, project, tmp_path):
    project.study("A")
    for name in ("registry.py", "contracts/mine.py", "audits/mine.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('NAME = "mine"')
    (tmp_path / "pipeline.py").write_text(SCRIPT)
    assert python(installed, tmp_path, "pipeline.py") == "mine mine mine Prevotella\n12 True\n"


def test_the_module_runs_outside_a_clone(installed, tmp_path):
    python(installed, tmp_path, "-m", "pipeline.audit", "init", "--demo", "demo")
    assert "PASS" in python(installed, tmp_path, "-m", "pipeline.audit", "check", "demo")
