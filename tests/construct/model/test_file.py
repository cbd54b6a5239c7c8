"""A model file loads as what was saved or is refused, and a failed write leaves the earlier file whole."""

import errno
import hashlib
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from networks import random_model

from popgate.construct import InputError, describe, load_model, predict, save_model
from popgate.construct.model import Calibration, RocPoint, Trigger
from popgate.construct.model.file import model_bytes, parse_model
from popgate.construct.support.files import write_files

MODELS = [random_model(1, "single", units=4), random_model(2, "tree", units=4)]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def leaves(node, path=()):
    yield path
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from leaves(node[key], (*path, key))


@pytest.mark.parametrize("model", MODELS)
def test_a_saved_model_loads_as_itself(model, tmp_path):
    save_model(model, tmp_path / "model.json")
    assert load_model(tmp_path / "model.json") == model


def test_every_truncation_is_refused():
    content = model_bytes(MODELS[0]).rstrip()
    for size in range(len(content)):
        with pytest.raises(InputError, match="not a whole popgate model"):
            parse_model(content[:size], "model.json")


def test_a_newer_file_says_to_upgrade():
    with pytest.raises(InputError, match=r"version 4.*upgrade"):
        parse_model(model_bytes(MODELS[0]).replace(b'"version":3', b'"version":4,"new":0'), "model.json")


@seeded
@given(st.sampled_from(MODELS), st.data())
def test_changed_bytes_never_give_another_model(model, data):
    content = bytearray(model_bytes(model))
    start = data.draw(st.integers(0, len(content) - 1))
    patch = data.draw(st.binary(max_size=2) | st.text('0123456789-,"[]', max_size=2).map(str.encode))
    content[start : start + data.draw(st.integers(0, 3))] = patch
    try:
        assert parse_model(bytes(content), "model.json") == model
    except InputError as error:
        assert "model.json" in str(error)


@seeded
@given(st.sampled_from(MODELS), st.data())
def test_edits_with_a_fresh_checksum_are_refused_or_work(model, data):
    file = json.loads(model_bytes(model))
    *path, last = data.draw(st.sampled_from(list(leaves(file["model"]))[1:]))
    node = file["model"]
    for key in path:
        node = node[key]
    node[last] = data.draw(st.sampled_from([-1, 0, 1, 64, 5000, 2**31, -(2**70), 0.5, None, True, "", "real", [], {}]))
    file["sha256"] = hashlib.sha256(json.dumps(file["model"], separators=(",", ":")).encode()).hexdigest()
    try:
        edited = parse_model(json.dumps(file).encode(), "model.json")
        answers = predict(edited, [[1] * len(edited.encoder.fields)])
    except InputError:
        return
    assert answers[0] in describe(edited)["classes"]


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_full_disk_or_ctrl_c_leaves_earlier_outputs_whole(fault, tmp_path, monkeypatch):
    earlier = {tmp_path / "a": "old a", tmp_path / "b": "old b"}
    write_files(earlier)
    outcomes = iter([None])

    def second_write_fails(descriptor):
        if next(outcomes, fault):
            raise fault

    monkeypatch.setattr(os, "fsync", second_write_fails)
    with pytest.raises(InputError if isinstance(fault, OSError) else KeyboardInterrupt):
        write_files(dict.fromkeys(earlier, "new"))
    assert {path: path.read_text() for path in tmp_path.iterdir()} == earlier


def test_a_calibration_and_a_working_point_are_stored():
    two = replace(MODELS[0], outputs=MODELS[0].outputs[:2])
    point = Trigger(1, 0.01, (RocPoint(0, 0.02, 0.5), RocPoint(1, 0.01, 0.4)))
    model = replace(two, calibration=Calibration(0.7, (0.0, -0.35)), working_point=point)
    assert parse_model(model_bytes(model), "model.json") == model
    with pytest.raises(InputError, match="one offset for each class"):
        replace(two, calibration=Calibration(0.7, (0.0,)))
