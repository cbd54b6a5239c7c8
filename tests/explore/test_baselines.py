"""The baselines, the measures of size, and saved figures."""

import math
from dataclasses import replace

import numpy as np
import pytest
from networks import bit_fields
from scipy.optimize import approx_fprime
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from popgate.cli.text.training import comparison_lines
from popgate.construct.data.dataset import Dataset
from popgate.construct.evaluation import sizing
from popgate.construct.model import Bit, Encoder, Field, Model, Output, Unit, Vote
from popgate.construct.support.errors import InputError
from popgate.construct.trainers.options import TrainOptions
from popgate.explore import compare
from popgate.explore.baselines import fit_baselines
from popgate.explore.plots import new_figure, render, save_figure
from popgate.explore.sigmoid import SigmoidNetwork


def table(ports, targets, kind="integer"):
    ports, targets = np.array(ports, np.int64), np.array(targets, np.intp)
    fields = tuple(Field(f"x{index}", kind, 9, signed=True) for index in range(ports.shape[1]))
    return Dataset(fields, ports, tuple(map(str, range(targets.max() + 1))), targets)


def test_a_disc_needs_more_than_a_line():
    ports = np.random.default_rng(0).integers(-100, 100, size=(4000, 2))
    linear, quadratic, _, five = compare(*table(ports, np.hypot(*ports.T) < 80).split(0.5, 0))
    assert linear.unseen_accuracy < 0.65
    assert min(quadratic.unseen_accuracy, five.unseen_accuracy) > 0.92
    assert (linear.parameters, quadratic.parameters, five.parameters) == (3, 6, 21)


def test_the_discriminants_answer_as_scikit_learn_s():
    rng = np.random.default_rng(0)
    targets = rng.choice(3, 900, p=[0.6, 0.3, 0.1])
    mixed = np.einsum("ri,rij->rj", rng.normal(size=(900, 3)), (np.eye(3) + rng.normal(0, 0.2, (3, 3, 3)))[targets])
    data = table(30 * (mixed + rng.normal(size=(3, 3))[targets]), targets)
    theirs = LinearDiscriminantAnalysis(), QuadraticDiscriminantAnalysis()
    for own, other in zip(fit_baselines(data, networks={}), theirs, strict=True):
        assert np.mean(own.classify(data.ports) == other.fit(data.ports, targets).predict(data.ports)) > 0.99


def test_categories_have_no_order():
    codes = np.arange(120)[:, None] % 6
    data = table(codes, codes[:, 0] % 2, "category")
    assert [baseline.accuracy(data) for baseline in fit_baselines(data)] == [1] * 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("ports", "targets", "expected"),
    [
        ([[5, 5]] * 3, [0, 1, 1], [1, 1, 1]),
        ([[0], [1]], [0, 1], [0, 1]),
        ([[0, 0], [1, 1], [90, 90]], [0, 0, 2], [0, 0, 2]),
        ([[0], [1]], [1, 1], [1, 1]),
    ],
)
def test_degenerate_tables(ports, targets, expected):
    data = table(ports, targets)
    assert [baseline.classify(data.ports).tolist() for baseline in fit_baselines(data)] == [expected] * 4


def test_a_wide_table_keeps_the_columns_that_tell():
    ports = np.random.default_rng(0).integers(100, size=(300, 1500))
    targets = np.arange(300) % 2
    ports[:, -40:] += 100 * targets[:, None]
    assert min(row.unseen_accuracy for row in compare(*table(ports, targets).split(0.3, 0))) > 0.9


def test_row_weights_count():
    data = replace(table([[0]] * 4, [0, 0, 0, 1]), weights=np.array([1.0, 1, 1, 9]))
    assert {int(baseline.classify(data.ports)[0]) for baseline in fit_baselines(data)} == {1}


def test_the_comparison_says_which_rows_it_used():
    data = table(np.arange(40)[:, None], np.arange(40) >= 20)
    assert "held out" in next(comparison_lines(data, TrainOptions(balance=True)))
    head, linear, *_ = comparison_lines(data, TrainOptions(), replace(data, targets=1 - data.targets))
    assert "test" in head and linear.split()[2:4] == ["100.00%", "0.00%"]
    assert "too few" in next(comparison_lines(table([[0], [1]], [0, 1]), TrainOptions()))


def test_backpropagation_gives_the_gradient():
    rng = np.random.default_rng(0)
    x, wanted, weights = rng.normal(size=(9, 3)), rng.random((9, 2)), rng.normal(size=26)

    def error(weights):
        return SigmoidNetwork(weights[:16].reshape(4, 4), weights[16:].reshape(5, 2)).error(x, wanted)

    assert error(weights)[1] == pytest.approx(approx_fprime(weights, lambda w: error(w)[0]), abs=1e-5)


def test_measures_of_size():
    """One wire that is right on three rows in four: the best likelihood is that of a 3:1 coin."""
    encoder = Encoder(bit_fields(1), (Bit(0, ">=", 1),))
    model = Model(encoder, (Unit((0,), (1,), 1),), "single", (Output("a"), Output("b", votes=(Vote(0, 1),))))
    data = Dataset(encoder.fields, np.repeat([[0], [1]], 4, axis=0), ("a", "b"), np.array([0, 0, 0, 1, 1, 1, 1, 0]))
    assert sizing.rows_per_weight(model, 30) == 10
    assert sizing.shrinkage(0.925, 0.86) == pytest.approx(0.065)
    assert sizing.aic(model, data) == pytest.approx(8 - 2 * (6 * math.log(0.75) + 2 * math.log(0.25)), abs=0.02)


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_figures_are_the_same_bytes_each_time(kind, tmp_path):
    def drawn():
        figure, (panel,) = new_figure(size=(2, 2))
        panel.plot([0, 1], "o-")
        return figure

    save_figure(drawn(), [tmp_path / f"a.{kind}"])
    assert (tmp_path / f"a.{kind}").read_bytes() == render(drawn(), kind)
    with pytest.raises(InputError, match="png, svg, pdf"):
        save_figure(drawn(), [tmp_path / "a.doc"])
