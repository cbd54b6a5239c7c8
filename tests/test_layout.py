"""The folders' layering, and the package as pip installs it."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["construct", "hdl", "sim", "boards", "explore", "cli"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_before_it(layer):
    banned = [f"popgate.{later}" for later in LAYERS[LAYERS.index(layer) + 1 :]] + LAYERS
    banned += ["amaranth"] * (layer == "construct")
    names = {name for path in (ROOT / layer).rglob("*.py") for name in imported(path)}
    assert names
    assert [name for name in names if any(f"{name}.".startswith(f"{prefix}.") for prefix in banned)] == []


def test_help_loads_nothing_heavy():
    code = "import sys; from popgate.cli.main import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "popgate.cli.train" in loaded
    assert not {"numpy", "numba", "amaranth", "pandas", "pyarrow", "sklearn"} & set(loaded)


def test_a_git_url_installs_every_file_under_popgate_alone(tmp_path):
    clone, site = tmp_path / "clone", tmp_path / "site"
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, clone / layer, ignore=shutil.ignore_patterns("__pycache__"))
    sources = {path.relative_to(clone) for path in clone.rglob("*") if path.is_file()}
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, clone)
    for words in ["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-mx"]:
        subprocess.run(["git", *words], cwd=clone, check=True, capture_output=True)
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", site]
    subprocess.run([*install, f"git+{clone.as_uri()}"], check=True)
    assert {path.relative_to(site / "popgate") for path in (site / "popgate").rglob("*") if path.is_file()} == sources
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"popgate", "bin"}
