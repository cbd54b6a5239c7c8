"""Held-out rows give no label away. A nearest-neighbour classifier exploits any leak, so it is the judge."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.neighbors import KNeighborsClassifier

from popgate.construct import PopgateClassifier, TrainOptions, make_dataset, train
from popgate.construct.evaluation.metrics import confusion

SWITCH = TrainOptions(method="switch")
TRAINERS = pytest.mark.parametrize("options", [TrainOptions(effort=0.1, luts=20), SWITCH], ids=["vote", "switch"])


def rows(X, y, **more):
    return make_dataset(X, y, fields={"*": "s24.10"}, **more)


def noise(rng, count=200, columns=6):
    return rng.normal(size=(count, columns)), rng.integers(2, size=count)


def drift(rng, count, memory):
    return lfilter([1], [1, -memory], rng.normal(size=(count, 16)), axis=0)


def recordings(rng, labels, length):
    offsets = 3 * rng.normal(size=(len(labels), 6))
    return offsets.repeat(length, axis=0) + rng.normal(size=(len(labels) * length, 6)), labels.repeat(length)


def neighbours_accuracy(data):
    folds = [data.split(1 / 6, 0, fold) for fold in range(6)]
    hits = [KNeighborsClassifier(1).fit(a.ports, a.targets).predict(b.ports) == b.targets for a, b in folds if b]
    return np.concatenate(hits).mean()


UNLEARNABLE = {
    "copies far apart": lambda rng: [np.concatenate([part] * 2) for part in noise(rng)],
    "copies side by side": lambda rng: [part.repeat(5, axis=0) for part in noise(rng)],
    "copies of bits": lambda rng: [(part > 0).repeat(2, axis=0) for part in noise(rng, 150, 10)],
    "drift, classes in turn": lambda rng: (drift(rng, 600, 0.99), np.arange(600) // 50 % 2),
    "drift, short runs": lambda rng: (drift(rng, 1000, 0.9), rng.integers(2, size=200).repeat(5)),
    "recordings": lambda rng: recordings(rng, rng.permutation(40) % 2, 20),
    "a log saved twice": lambda rng: [np.concatenate([part] * 2) for part in recordings(rng, np.arange(40) % 2, 20)],
}


@pytest.mark.parametrize("kind", UNLEARNABLE)
def test_what_cannot_be_learnt_scores_as_chance_does(kind):
    tables = [rows(*UNLEARNABLE[kind](np.random.default_rng(seed))).with_blocks() for seed in range(5)]
    assert all(data.blocks.honest for data in tables)
    assert 0.4 < np.mean([neighbours_accuracy(data) for data in tables]) < 0.58
    row_by_row = [replace(data, blocks=replace(data.blocks, ids=np.arange(len(data)))) for data in tables]
    assert np.mean([neighbours_accuracy(data) for data in row_by_row]) > 0.75


@pytest.mark.parametrize("seed", range(3))
def test_a_log_with_one_run_a_class_is_never_cut_into_pieces_to_be_scored(seed):
    rng = np.random.default_rng(seed)
    short_memory = drift(rng, 1000, 0.8), np.arange(1000) // 500
    for table in short_memory, recordings(rng, np.arange(60) // 30, 20):
        assert not rows(*table).find_blocks().honest


def test_folds_share_out_the_rows_and_never_take_a_whole_class():
    X, y = noise(np.random.default_rng(0))
    y[:3] = 2, 3, 3
    data = rows(X, y)
    folds = [data.split_rows(0.25, 0, fold) for fold in range(5)]
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(1, 200))
    assert all(set(y[kept]) == {0, 1, 2, 3} and len(kept) + len(held) == 200 for kept, held in folds)
    assert not len(folds[4][1])


def test_a_table_of_few_possible_rows_is_split_row_by_row():
    X = np.random.default_rng(0).integers(2, size=(400, 2))
    assert neighbours_accuracy(rows(X, X[:, 0] ^ X[:, 1])) == 1


def test_groups_stay_whole_in_a_shuffled_table():
    rng = np.random.default_rng(0)
    groups = rng.integers(12, size=300)
    data = rows(*noise(rng, 300), groups=[f"subject {group}" for group in groups])
    folds = [data.split_rows(1 / 6, 0, fold) for fold in range(6)]
    assert not any(set(groups[kept]) & set(groups[held]) for kept, held in folds)
    assert sum(len(held) for _, held in folds) == 300


@TRAINERS
def test_the_order_of_independent_rows_changes_nothing(options):
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(100, 1)) + rng.normal(size=(100, 4)) / 2, (2, 1))
    y, weights = X.sum(axis=1) + rng.normal(size=200) > 0, rng.uniform(0.1, 3, 200)
    orders = rng.permutation(200), np.argsort(y), np.argsort(X[:, 2]), np.lexsort((X[:, 0], y))
    options = replace(options, balance=True)
    assert len({train(rows(X[o], y[o], weights=weights[o]), options).model for o in orders}) == 1


@TRAINERS
def test_one_drifting_run_of_each_class_gives_a_model_but_no_figure(options):
    data = rows(drift(np.random.default_rng(0), 400, 1), np.arange(400) // 200)
    run = train(data, options)
    assert (run.held_out, run.leaky, run.held_out_by) == (None, True, "runs")
    assert run.model.units
    assert train(data.with_blocks(ordered=False), options).held_out is not None


@TRAINERS
def test_validation_rows_are_scored_and_never_fitted_to(options):
    X = np.random.default_rng(0).normal(size=(900, 2))
    data = rows(X[:150], X[:150, 0] > 0)
    contrary = rows(X[150:], X[150:, 0] < 0)
    run = train(replace(data, validation=replace(contrary, fields=data.fields)), options)
    assert (run.held_out == confusion(run.model, contrary)).all()
    assert (run.fitted_rows, run.held_out_by, run.refitted) == (150, "validation", False)
    assert run.held_out.trace() < 0.6 * 750


@TRAINERS
def test_each_of_a_few_recordings_is_scored_and_guides_nothing(options):
    run = train(rows(*recordings(np.random.default_rng(0), np.arange(16) % 2, 20)), options)
    assert (run.held_out.sum(), run.guided, run.blocks) == (320, False, 16)


def test_the_estimator_keeps_weighted_rows_and_groups_whole():
    rng = np.random.default_rng(0)
    X, y = noise(rng, 400)

    def fitted(**more):
        return PopgateClassifier(method="switch").fit(X, y, **more).training_

    assert fitted(sample_weight=np.full(400, 3)).model == fitted().model
    held_out = fitted(sample_weight=rng.integers(3, 6, size=400)).held_out
    assert held_out.trace() < 0.7 * held_out.sum()
    assert fitted(groups=np.arange(400) % 8).blocks == 8
