"""A model that takes another's place."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from networks import random_model

from popgate.cli.main import main
from popgate.construct import (
    InputError,
    PopgateClassifier,
    TrainOptions,
    estimate_luts,
    load_dataset,
    load_like,
    load_model,
    predict,
    predict_proba,
    retrain,
    save_model,
    scores,
    to_ports,
    train,
)
from popgate.construct.model import ScoreFormat
from popgate.hdl import Design, HardwareOptions
from popgate.sim import verify

QUICK = TrainOptions(luts=30, effort=0.05)


def table(seed=0, top=16, names=("low", "high")):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(top, size=(400, 4)), columns=list("abcd"))
    frame = frame.assign(kind=rng.choice(["x", "y"], 400), level=rng.normal(size=400) * top)
    total = frame.a + frame.b - frame.c + frame.d
    return frame.assign(label=np.array(names)[pd.qcut(total, len(names), labels=False)])


@pytest.fixture(scope="module")
def old():
    return train(load_dataset(table()), QUICK).model


def command(folder, old, frame, *options, output="new.json"):
    save_model(old, folder / "old.json")
    frame.to_csv(folder / "rows.csv", index=False)
    words = ["train", folder / "rows.csv", "-o", folder / output, "--like", folder / "old.json", "--effort", "0.05"]
    return CliRunner().invoke(main, [*map(str, words), *options])


def layout(model, **options):
    manifest = Design(model, HardwareOptions(scores=True, **options)).manifest
    return manifest.ports, manifest.inputs, manifest.classes, manifest.score_width, manifest.score_offset


@pytest.mark.parametrize("stored", [None, ScoreFormat(9, -200, 11)])
def test_a_new_core_has_the_old_one_s_ports_and_says_what_saturates(old, stored, tmp_path):
    old = replace(old, score_format=stored)
    frame = table(1, top=20).assign(extra=1.5, level=table(1).level / 4)
    frame.loc[:2, "kind"] = "z"
    frame = frame[frame.columns[::-1]]
    result = command(tmp_path, old, frame, "--luts", "8")
    assert result.exit_code == 0, result.output
    assert f"{(frame[list('abcd')] > 15).sum().sum()} value(s) in 'a', 'b', 'c', 'd' lie outside" in result.stderr
    assert "3 value(s) in 'kind'" in result.stderr and "no field for them: 'extra'" in result.stderr
    new = load_model(tmp_path / "new.json")
    for options in {"threshold_port": True}, {"target": "ice40"}, {"lanes": 2, "interface": "axis"}:
        assert layout(new, **options) == layout(old, **options)
    assert np.mean(predict(new, frame) == frame.label) > 0.7


@pytest.mark.parametrize("arch", ["single", "cascade"])
@pytest.mark.parametrize("options", [{"threshold_port": True}, {"lanes": 2, "interface": "stream"}])
def test_circuits_put_out_scores_in_the_stored_format(arch, options):
    model = replace(random_model(3, arch, classes=2, units=6), score_format=ScoreFormat(7, -41, 9))
    hardware = HardwareOptions(scores=True, **options)
    manifest = Design(model, hardware).manifest
    assert (manifest.score_width, manifest.score_offset) == (7, -41) and manifest.threshold_width in (0, 9)
    report = verify(model, None, hardware, rows=200, prove=not hardware.lanes)
    assert report.rows >= 200 and (hardware.lanes or report.proof.complete)


def test_scores_outside_the_stored_format_are_refused():
    model = random_model(3)
    low, high = model.score_range
    for kept in ScoreFormat(9, low + 1), ScoreFormat(4, high - 16):
        with pytest.raises(InputError, match="do not fit"):
            replace(model, score_format=kept)


def test_new_classes_go_last_and_absent_ones_keep_their_numbers(old, tmp_path):
    frame = table(1, names=("alarm", "low"))
    result = command(tmp_path, old, frame)
    new = load_model(tmp_path / "new.json")
    assert new.classes == ("high", "low", "alarm") and np.mean(predict(new, frame) == frame.label) > 0.8
    assert "'alarm' are numbered from 2" in result.stderr and "No row has the class(es) 'high'" in result.stderr


@pytest.mark.parametrize("trigger", [(), ("--positive", "high", "--false-positive-rate", "0.2")])
def test_a_network_grows_within_the_old_scores_unless_they_are_freed(tmp_path, trigger):
    asked = {"positive": "high", "false_positive_rate": 0.2} if trigger else {}
    small = train(load_dataset(table()), TrainOptions(luts=5, effort=0.05, **asked)).model
    assert command(tmp_path, small, table(), "--luts", "30", *trigger).exit_code == 0
    new = load_model(tmp_path / "new.json")
    assert layout(new, threshold_port=True) == layout(small, threshold_port=True)
    assert estimate_luts(new).total > estimate_luts(small).total
    assert command(tmp_path, small, table(), "--luts", "30", "--free-scores").exit_code == 0
    assert "score_format" not in json.loads((tmp_path / "new.json").read_text())["model"]


def test_a_working_point_is_kept(old):
    rows = load_dataset(table())
    tuned = train(rows, TrainOptions(luts=30, effort=0.05, positive="high", false_positive_rate=0.1)).model
    new = retrain(tuned, load_like(tuned, table(1)), QUICK).model
    assert (new.head.positive, new.working_point.false_positive_rate) == (0, 0.1)
    with pytest.raises(InputError, match="false-positive rate"):
        retrain(tuned, rows, TrainOptions(method="switch"))
    with pytest.raises(InputError, match="load_like"):
        retrain(old, load_dataset(table(top=99)))


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda frame: frame.drop(columns="b"), "", "lacks the model's column(s) 'b'"),
        (lambda frame: frame.assign(a="word"), "", "'a'"),
        (lambda frame: frame.assign(label=frame.a % 2), "", "the classes are 'high', 'low'"),
        (lambda frame: frame.rename(columns={"label": "state"}), "", "--label"),
        (lambda frame: frame.assign(label=""), "", "'label' is empty"),
        (lambda frame: frame, "--field a=u8", "--field cannot"),
        (lambda frame: frame, "--ignore a", "port carries 'a'"),
        (lambda frame: frame, "--positive high --false-positive-rate 0.1", "about the class 'low'"),
    ],
)
def test_what_cannot_be_kept_is_refused(old, tmp_path, change, options, words):
    result = command(tmp_path, old, change(table()), *options.split())
    assert result.exit_code == 2 and words in result.stderr.splitlines()[-1]
    assert not (tmp_path / "new.json").exists()


def test_the_old_model_is_never_overwritten(old, tmp_path):
    assert command(tmp_path, old, table(1), output="old.json").exit_code == 2
    assert load_model(tmp_path / "old.json") == old


def test_labels_weights_and_groups_are_read_as_in_training(old):
    frame = table(1).rename(columns={"label": "state"}).assign(w=np.arange(400.0), run=np.arange(400) // 40)
    frame.loc[0, "state"] = None
    rows = load_like(old, frame, "state", weight="w", group="run")
    assert (rows.label, rows.weights[0], rows.groups[-1]) == ("state", 1, 9)
    assert (rows.ports == to_ports(old, frame)[1:]).all()


def test_the_estimator_keeps_class_numbers_and_sorts_its_own(tmp_path):
    before, after = table(names=(5, 7, 9)), table(1, top=20, names=(9, 1, 5))
    first = PopgateClassifier(luts=30, effort=0.05).fit(before.drop(columns="label"), before.label)
    save_model(first.model_, tmp_path / "old.json")
    X = after.drop(columns="label")
    second = PopgateClassifier(like=tmp_path / "old.json", luts=30, effort=0.05, class_weight={1: 2}).fit(
        X, after.label, sample_weight=np.arange(len(X)) > 0
    )
    assert second.model_.classes == ("5", "7", "9", "1") and second.classes_.tolist() == [1, 5, 7, 9]
    assert second.model_.encoder.fields == first.model_.encoder.fields and second.score(X, after.label) > 0.6
    assert second.predict(X).astype(str).tolist() == predict(second.model_, X).tolist()
    in_sorted_order = [3, 0, 1, 2]
    assert (
        np.ceil(second.decision_function(X)) == scores(second.model_, to_ports(second.model_, X))[:, in_sorted_order]
    ).all()
    assert (second.predict_proba(X) == np.asarray(predict_proba(second.model_, X))[:, in_sorted_order]).all()


def test_the_estimator_takes_an_array_in_the_old_model_s_order(old):
    X, y = table(1).drop(columns="label"), table(1).label
    classifier = PopgateClassifier(like=old, luts=10, effort=0.05).fit(X.to_numpy(), y)
    assert classifier.predict(X.to_numpy()).tolist() == predict(classifier.model_, X).tolist()
