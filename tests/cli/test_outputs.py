"""No command replaces a file that is not its own kind of output, and each replaces its own."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from graphs import Net
from matplotlib.figure import Figure
from networks import bit_fields, random_model

from popgate import construct, explore, hdl
from popgate.boards import building, timing
from popgate.cli.main import main
from popgate.construct import InputError, save_model
from popgate.construct.importing import reader
from popgate.construct.model.file import MODEL_FILE
from popgate.construct.support.files import guard_outputs
from popgate.explore.explanations import page
from popgate.explore.outputs import EXPLANATION, FIGURE
from popgate.explore.plots import new_figure, save_figure
from popgate.explore.sweeps import running
from popgate.explore.sweeps.store import Store
from popgate.sim import verification

RELEASED = Path(__file__).parent.parent / "released"
MODEL = random_model(fields=bit_fields(4))
OUTPUTS = {
    "train rows.csv -o out/x": ["x"],
    "import net.onnx --columns rows.csv -o out/x": ["x"],
    "explain m.json -o out/x": ["x"],
    "verify m.json --waveform out/x": ["x"],
    "export m.json -o out --name m --target ice40 --mhz 50": ["m.v", "m.json", "m.md", "m.c", "m.core"],
    "build m.json --board icebreaker -o out": [
        f"popgate_icebreaker.{end}" for end in ("bin", "report.json", "netlist.v", "yosys.log", "failed.log")
    ],
    "reproduce mirror -o out": ["mirror.png", "mirror.pdf"],
    "sweep rows.csv -o out": ["sweep.json", "results.csv", "report.html", "plots/accuracy-luts.png"],
    "demo -o out": ["train.csv", "test.csv", "model.json", "popgate_core.v"],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(MODEL, "m.json")
    Path("rows.csv").write_text("a,b,label\n1,2,0\n2,1,1\n")
    Net(2).matmul(2).save("net.onnx")


@pytest.fixture
def no_long_work(monkeypatch):
    for module, name in (
        (construct, "load_dataset"),
        (reader, "import_onnx"),
        (page, "explanation"),
        (verification, "Comparer"),
        (timing, "meet_clock"),
        (building, "Fitter"),
        (explore, "reproduce_mirror"),
        (running, "load_dataset"),
    ):
        monkeypatch.setattr(module, name, None)


def run(words):
    return CliRunner().invoke(main, words.split())


@pytest.mark.parametrize(("words", "name"), [(words, name) for words, names in OUTPUTS.items() for name in names])
def test_a_file_of_another_kind_is_refused_before_any_long_work(words, name, no_long_work):
    path = Path("out", name)
    path.parent.mkdir(parents=True)
    others = [Path("rows.csv"), Path("net.onnx")]
    if words.split()[0] not in ("train", "import"):
        others.append(Path("m.json"))
    for other in others:
        shutil.copy(other, path)
        result = run(words)
        assert (result.exit_code, result.stderr.count("exists and is not")) == (2, 1), result.output
        assert [file for file in Path("out").rglob("*") if file.is_file()] == [path]
        assert path.read_bytes() == other.read_bytes()


def test_explain_replaces_its_own_page_and_no_other():
    Path("page.html").touch()
    assert [run("explain m.json -o page.html").exit_code for _ in range(2)] == [0, 0]
    ours = Path("page.html").read_text(encoding="utf-8")
    for text in "<!doctype html><title>The model of mine</title>", ours.replace("The model of", "Sweep of"):
        Path("page.html").write_text(text, encoding="utf-8")
        with pytest.raises(InputError, match=EXPLANATION.noun):
            explore.explain(MODEL, None, "page.html")


@pytest.mark.parametrize("name", ["figure.png", "figure.pdf"])
def test_a_figure_is_told_from_one_that_the_user_drew(name):
    save_figure(new_figure()[0], [name])
    guard_outputs([name], FIGURE)
    Figure().savefig(name, dpi=150)
    with pytest.raises(InputError, match="not a popgate figure"):
        guard_outputs([name], FIGURE)


@pytest.mark.parametrize("release", [RELEASED, RELEASED / "2"])
def test_the_outputs_of_earlier_releases_are_ours(release):
    copy = Path(shutil.copytree(release, "copy"))
    models = list(copy.glob("*.json"))
    guard_outputs(models, MODEL_FILE)
    Store(copy / "sweep", [])
    manifest = min((copy / "export").glob("*.json"))
    before = manifest.read_bytes()
    hdl.export(MODEL, copy / "export", hdl.HardwareOptions(name=manifest.stem))
    assert models and manifest.read_bytes() != before


def test_a_waveform_that_cannot_be_written_does_not_stop_a_check():
    assert run("verify m.json --sim amaranth --rows 10 --waveform rows.csv/wave.vcd").exit_code == 0
