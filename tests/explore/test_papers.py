"""The papers' problems are what they describe, and `reproduce` runs them."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import popgate.explore.papers.annulus as annulus
import popgate.explore.papers.campbell as papers
import popgate.explore.papers.report as papers_report
from popgate.cli.main import main
from popgate.explore.papers.campbell import mirror_symmetry, shift_detection
from popgate.explore.papers.report import Published, Row, Trial, generators


@pytest.fixture
def quick(monkeypatch):
    """Vote growth has tests of its own, so target switching stands in for it."""
    train = papers_report.train

    def switching(data, options):
        return train(data, replace(options, method="switch", search="paper"))

    for module in (papers_report, annulus):
        monkeypatch.setattr(module, "train", switching)


def reproduce(*arguments):
    return CliRunner().invoke(main, ["reproduce", *map(str, arguments)])


@pytest.mark.parametrize(
    ("problem", "rule"),
    [
        (mirror_symmetry, lambda row: "symmetric" if row == row[::-1] else "asymmetric"),
        (shift_detection, lambda row: {row[1:10] + row[:1]: "left", row[9:10] + row[:9]: "right"}[row[10:]]),
    ],
)
def test_problems_follow_their_rules_and_test_rows_are_unseen(problem, rule):
    fit, test = problem(np.random.default_rng(0))
    rows = list(map(tuple, np.vstack([fit.ports, test.ports]).tolist()))
    assert (len(fit), len(test), len(set(rows))) == (100, 1000, 1100)
    assert list(map(rule, rows)) == [fit.classes[target] for target in (*fit.targets, *test.targets)]
    assert 0.45 < test.targets.mean() < 0.55


@pytest.mark.parametrize(("problem", "least"), [(mirror_symmetry, 72.3), (shift_detection, 85.0)])
def test_binary_weights_generalise_better_than_real_ones(problem, least):
    rows = papers.switching_rows(list(map(problem, generators(20, 0))))
    assert {row.training for row in rows} == {100}
    for real, binary in (rows[:2], rows[2:]):
        assert binary.test > max(real.test, least) and binary.units > real.units


def test_a_row_says_when_it_misses_the_paper():
    trials = (Trial(100, 80, 3), Trial(100, 84, 4))
    near, far = (Row("row", trials, Published(test, 3.0)).cells() for test in (84.9, 85.1))
    assert (near["in spread"], far["in spread"], near["test %"].split()) == ("yes", "no", ["82.0", "±", "2.8"])


@pytest.mark.parametrize(("name", "figure"), [("mirror", "80.4 ± 4.8"), ("shift", "95.4 ± 2.3")])
def test_the_command_prints_a_table_and_saves_a_figure(name, figure, tmp_path, quick):
    result = reproduce(name, "--draws", 2, "-o", tmp_path)
    assert result.exit_code == 0, result.output
    assert all(text in result.stdout for text in (figure, "vote growth", "backpropagation"))
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_larger_sigmoid_network_overfits(monkeypatch, tmp_path, quick):
    monkeypatch.setitem(annulus._ITERATIONS, 5, 1000)
    result = annulus.reproduce_annulus(draws=3)
    linear, quadratic, two, five = result.rows[:4]
    assert quadratic.test > linear.test > 80
    assert five.training - five.test > two.training - two.test + 2
    assert all(path.stat().st_size for path in result.save(tmp_path))


def test_sonar_is_cross_validated(tmp_path, quick):
    rng = np.random.default_rng(0)
    rows = [",".join([*(f"{v:.4f}" for v in rng.random(60) + (c == "M")), c]) for c in "MR" * 104]
    (tmp_path / "sonar.csv").write_text("\n".join(rows))
    result = reproduce("sonar", tmp_path / "sonar.csv", "--draws", 1, "-o", tmp_path)
    assert result.exit_code == 0, result.output
    folds, training, test = map(float, result.stdout.splitlines()[2].split()[2:5])
    assert (folds, training) == (13, 100) and test > 90
    (tmp_path / "short.csv").write_text("\n".join(rows[:50]))
    result = reproduce("sonar", tmp_path / "short.csv")
    assert result.exit_code == 2 and "208 rows" in result.stderr


@pytest.mark.parametrize(("arguments", "cause"), [(["sonar"], "needs its table"), (["shift", "a.csv"], "no file")])
def test_only_sonar_takes_a_file(arguments, cause):
    result = reproduce(*arguments)
    assert result.exit_code == 2 and cause in result.stderr
