"""The folders' layering, and the package as pip installs it."""

import ast
import shutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["construct", "hdl", "sim", "boards", "explore", "cli"]


def imported(source, package):
    """The full name of everything that a module of a package imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def breaches(source, package):
    layer = package.split(".")[1]
    banned = [f"popgate.{later}" for later in LAYERS[LAYERS.index(layer) + 1 :]] + LAYERS
    if layer == "construct":
        banned.append("amaranth")
    return [name for name in imported(source, package) if any(f"{name}.".startswith(f"{ban}.") for ban in banned)]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_before_it(layer):
    found = {
        path: breaches(path.read_bytes(), ".".join(["popgate", *path.relative_to(ROOT).parent.parts]))
        for pattern in ("*.py", "*.pyi")
        for path in (ROOT / layer).rglob(pattern)
    }
    assert found and {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "line",
    ["from ... import hdl", "def f(): from ...cli.main import main", "import popgate.sim", "from amaranth import Cat"],
)
def test_a_broken_layer_is_seen(line):
    assert breaches(line, "popgate.construct.data")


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
