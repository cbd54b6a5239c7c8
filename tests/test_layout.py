"""The folders' layering, and the package as pip installs it."""

import ast
import shutil
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["construct", "hdl", "sim", "boards", "explore", "cli"]
ROOMS = ["support", "model", "data", "logic", "evaluation", "trainers", "vote", "sliding", "switch", "importing"]
"""Those of `construct`, from the ground up. Its loose files stand above them all."""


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


def modules():
    """The package and the text of each module, by its full name. A lazy package's text is that of its stub too."""
    found = {}
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*") if path.suffix in (".py", ".pyi")):
        package = ".".join(["popgate", *path.relative_to(ROOT).parent.parts])
        name = package if path.stem == "__init__" else f"{package}.{path.stem}"
        found[name] = package, found.get(name, ("", ""))[1] + path.read_text(encoding="utf-8")
    return found


def import_graph(sources):
    """The modules that each one imports, even if only within a function or for a type checker."""
    graph = {}
    for module, (package, source) in sources.items():
        names = {name if name in sources else name.rpartition(".")[0] for name in imported(source, package)}
        graph[module] = (names & sources.keys()) - {module}
    return graph


def upward_imports(graph):
    def height(module):
        room = module.removeprefix("popgate.construct.").partition(".")[0]
        return ROOMS.index(room) if room in ROOMS else len(ROOMS)

    return [(module, name) for module in graph for name in graph[module] if height(name) > height(module)]


def circle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_a_room_imports_only_those_below_it():
    assert {path.parent.name for path in ROOT.glob("construct/*/__init__.py")} == set(ROOMS)
    assert upward_imports(import_graph(modules())) == []


@pytest.mark.parametrize("layer", LAYERS)
def test_no_modules_import_each_other_in_a_circle(layer):
    sources = {name: source for name, source in modules().items() if name.split(".")[1] == layer}
    assert sources
    assert not (found := circle(import_graph(sources))), " is imported by ".join(found)


@pytest.mark.parametrize(
    "line",
    ["from ..data.b import B", "def f(): from ..data import b", "if TYPE_CHECKING: import popgate.construct.data.b"],
)
def test_a_circle_and_an_upward_import_are_seen(line):
    model, data = "popgate.construct.model", "popgate.construct.data"
    graph = import_graph({f"{model}.a": (model, line), f"{data}.b": (data, "from ..model.a import A")})
    assert upward_imports(graph) == [(f"{model}.a", f"{data}.b")]
    assert set(circle(graph)) == {f"{model}.a", f"{data}.b"}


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
