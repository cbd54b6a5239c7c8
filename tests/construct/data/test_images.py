"""All of an image's pixels have one format."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from popgate.cli.main import main
from popgate.construct import (
    InputError,
    PopgateClassifier,
    TrainOptions,
    load_dataset,
    load_labelled,
    load_like,
    load_model,
    retrain,
    to_ports,
    train,
)
from popgate.hdl import HardwareOptions
from popgate.hdl.design import Design

QUICK = TrainOptions(luts=12, effort=0.02, shape=(2, 3))
RNG = np.random.default_rng(0)
LABEL = RNG.integers(2, size=120)
PIXELS = RNG.integers([1, 2, 9, 40, 100, 100], size=(120, 6)) + 150 * np.outer(LABEL, [0, 0, 0, 0, 0, 1])
BRIGHT = pd.DataFrame(np.full((2, 6), 255)).add_prefix("p").assign(label=[0, 1])


def images(pixels=PIXELS):
    return pd.DataFrame(pixels).add_prefix("p").assign(label=LABEL)


def formats(fields):
    return {(field.kind, field.width, field.signed, field.fraction_bits) for field in fields}


def test_every_way_to_train_takes_a_cameras_bytes(tmp_path):
    images().to_csv(path := tmp_path / "images.csv", index=False)
    words = ["train", path, "-o", tmp_path / "m.json", "--shape", "2x3", "--luts", 12, "--effort", 0.02]
    assert CliRunner().invoke(main, [*map(str, words), "--test", str(path)]).exit_code == 0
    plain = load_dataset(path)
    models = [
        load_model(tmp_path / "m.json"),
        train(replace(plain, validation=load_labelled(plain, path)), QUICK).model,
        PopgateClassifier(luts=12, effort=0.02, shape=(2, 3)).fit(images().iloc[:, :6], LABEL).model_,
    ]
    for model in models:
        assert formats(model.columns) == {("integer", 8, False, 0)} and (to_ports(model, BRIGHT) == 255).all()
        assert Design(model, HardwareOptions(interface="axis", bus_width=8)).manifest.beats == 6
    assert (load_labelled(load_dataset(path, shape=(2, 3)), BRIGHT).ports == 255).all()


def test_no_pixel_is_taken_for_a_clock_or_a_sign():
    table = images().assign(p0=np.arange(120), p1=2 * LABEL - 1)
    data = load_dataset(table, shape=(2, 3))
    assert formats(data.fields) == {("integer", 9, True, 0)} and (data.ports == table.iloc[:, :6]).all(axis=None)
    assert len(load_dataset(images().assign(id=np.arange(120)), "label", shape=(2, 3)).fields) == 6
    model = train(load_dataset(table.assign(p0=0)), QUICK).model
    assert (to_ports(model, table)[:, 1] == table.p1).all()


def test_real_dim_and_declared_pixels():
    data = load_dataset(images(PIXELS / 255), shape=(2, 3))
    assert len(formats(data.fields)) == 1
    assert (np.rint(255 * (data.ports / 2 ** data.fields[0].fraction_bits)) == PIXELS).all()
    assert formats(load_dataset(images(PIXELS // 2), shape=(2, 3)).fields) == {("integer", 8, False, 0)}
    for shape in None, (2, 3):
        model = train(load_dataset(images(), fields={"*": "u10"}, shape=shape), QUICK).model
        assert formats(model.columns) == {("integer", 10, False, 0)}
    with pytest.raises(InputError, match="share one format"):
        load_dataset(images(), fields={"p1": "u4"}, shape=(2, 3))
    with pytest.raises(InputError, match="'p2' does not"):
        load_dataset(images().assign(p2=lambda t: t.p2.mask(t.index == 5)), shape=(2, 3))


def test_retraining_keeps_the_old_models_formats():
    old = train(load_dataset(images()), replace(QUICK, shape=None)).model
    new = retrain(old, load_like(old, images(), shape=(2, 3)), QUICK, free_scores=True).model
    assert new.columns == old.columns and len(formats(old.columns)) > 1
