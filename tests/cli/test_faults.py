"""Every command, given the wrong file or folder, and given hostile names in an awkward folder."""

import csv
import gzip
import tempfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from faults import wrapped

from popgate.cli.main import main
from popgate.hdl import load_manifest

NAMES = ["module", "a b", "a_b", "1é", "x\ny", "*/ `define q", "<script>alert(1)</script>", "$\\frac{$"]
LABELS = ["</script>", "=1+1", '$\\x$ */ "q"']
RIGHT = {"MODEL": "model.json", "DATA": "rows.csv", "DESIGN": "core/popgate_core.json"}
READERS = [
    "train DATA -o new.json --test DATA",
    "predict MODEL DATA",
    "info MODEL",
    "export MODEL -o new",
    "verify MODEL DATA --design DESIGN",
    "build MODEL --board icebreaker -o new",
    "run MODEL DATA --simulate",
    "sweep DATA -o new --test DATA",
    "explain MODEL DATA -o new.html",
    "reproduce sonar DATA",
]


def run(words, code=0):
    words = [RIGHT.get(word, word) for word in (words.split() if isinstance(words, str) else words)]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == code, (words, result.output)
    return result


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refuse(words):
    before = contents()
    *notices, error = run(words, 2).stderr.splitlines()
    assert error.startswith("popgate: ") and not any(line.startswith(("popgate: ", "Usage")) for line in notices)
    assert contents() == before


@pytest.fixture(scope="module", autouse=True)
def awkward_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults") / "mes données [1] (it's)"
    (folder / "tmp").mkdir(parents=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("TMPDIR", str(folder / "tmp"))
        patch.setattr(tempfile, "tempdir", None)
        rows = np.random.default_rng(0).integers(-16, 16, (60, len(NAMES))).tolist()
        with open("rows.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([[*NAMES, "label"], *([*r, LABELS[(r[4] > 0) + (r[5] > 0)]] for r in rows)])
        run("train DATA -o MODEL --method switch")
        run("export MODEL -o core")
        Path("empty").touch()
        Path("noise").write_bytes(np.random.default_rng(0).bytes(3000))
        Path("cut.json").write_bytes(Path("model.json").read_bytes()[:300])
        Path("cut.csv.gz").write_bytes(gzip.compress(Path("rows.csv").read_bytes())[:200])
        Path("sonar.png").write_bytes(Path("rows.csv").read_bytes())
        yield


@pytest.mark.parametrize("command", READERS)
def test_a_missing_cut_or_wrong_input_gets_one_line(command):
    words = command.split()
    for place, word in enumerate(words):
        if word in RIGHT:
            for wrong in "absent", "core", "empty", "noise", "cut.json", "cut.csv.gz", *sorted(RIGHT.keys() - {word}):
                refuse([*words[:place], wrong, *words[place + 1 :]])


@pytest.mark.parametrize(
    "command",
    [
        "train DATA -o DATA",
        "export MODEL -o MODEL",
        "export MODEL -o . --name model",
        "verify MODEL DATA --waveform DATA",
        "verify MODEL --design DESIGN --waveform DESIGN",
        "build MODEL --board icebreaker -o MODEL",
        "sweep DATA -o DATA",
        "explain MODEL DATA -o DATA",
        "explain MODEL -o MODEL",
        "reproduce sonar DATA -o DATA",
        "reproduce sonar sonar.png -o .",
    ],
)
def test_an_output_is_never_an_input(command):
    refuse(command)


@pytest.mark.parametrize("command", ["demo", "export MODEL", "sweep DATA"])
@pytest.mark.parametrize("folder", ["rows.csv/new", "n" * 300], ids=["in a file", "too long"])
def test_a_folder_that_cannot_be_made_gets_one_line(command, folder):
    refuse(f"{command} -o {folder}")


def test_hostile_names_reach_every_back_end():
    assert set(run("predict MODEL DATA").stdout.splitlines()) == {label.replace("=", "'=") for label in LABELS}
    for options in "--sim amaranth", "--design DESIGN --sim cocotb", "--design DESIGN --prove":
        assert run(f"verify MODEL DATA --rows 40 {options}").stdout.startswith("100 of 100 rows match")
    assert "60 of 60" in run("run MODEL DATA --simulate").stdout
    run("explain MODEL DATA -o page.html")
    assert "<script>alert" not in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("options", ["--sim netlist", "--sim cocotb", "--prove"])
def test_an_edited_design_exits_1(options):
    run("export MODEL -o edited")
    source = Path("edited/popgate_core.v")
    invert = wrapped(load_manifest(source.with_suffix(".json")), y="~core_y")
    source.write_text(invert(source.read_text(encoding="utf-8")), encoding="utf-8")
    assert "the circuit answers" in run(f"verify MODEL --design edited/popgate_core.json --rows 40 {options}", 1).stderr
