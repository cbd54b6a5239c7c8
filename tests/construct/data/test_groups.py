"""A column that says where rows came from has its groups held out whole, or is asked about."""

import numpy as np
import pandas as pd
import pytest

from popgate.construct import InputError, load_dataset, make_dataset

K = np.arange(3840)
TAKE = K // 80
SOURCE = np.random.default_rng(0).permutation(12)[TAKE // 4]
KINDS = pytest.mark.parametrize("window", [None, 16], ids=["table", "signal"])


def rows(label=TAKE % 2, **columns):
    noise = np.random.default_rng(1).integers(-99_999, 99_999, (2, len(K)))
    return pd.DataFrame({"a": noise[0], "b": noise[1], **columns, "label": label})


@KINDS
@pytest.mark.parametrize("group", ["recording", None])
@pytest.mark.parametrize("name", ["subject", "Speaker", "user_id", "DeviceID"])
def test_a_source_beside_the_recordings_is_held_out_whole(name, group, window):
    data = load_dataset(rows(recording=TAKE, **{name: SOURCE}), group=group, window=window)
    assert data.reading.group == name and [field.name for field in data.fields] == ["a", "b"]
    sources = SOURCE[::window]
    kept, held = (set(sources[part]) for part in data.split_rows(0.25, 0))
    assert held and not kept & held


@KINDS
def test_a_source_may_be_ignored_and_the_users_wider_groups_stay(window):
    table = rows(recording=TAKE, subject=SOURCE, family=SOURCE // 2)
    data = load_dataset(table, group="recording", ignore=["subject", "family"], window=window)
    assert (data.reading.group, len(set(data.groups))) == ("recording", 48)
    assert load_dataset(table, group="family", window=window).reading.group == "family"


DOUBTFUL = {
    "few": ("subject", TAKE // 16, TAKE % 2),
    "across the groups": ("subject", (K + 40) // 320, TAKE % 2),
    "a thing": ("machine", TAKE % 3, TAKE % 2),
    "any name": ("proband", SOURCE, TAKE % 2),
    "one class each": ("proband", TAKE % 4, TAKE % 2),
}


@KINDS
@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_possible_source_is_asked_about_and_the_advice_works(case, window):
    name, values, label = DOUBTFUL[case]
    table = rows(label, recording=TAKE, **{name: values})
    with pytest.raises(InputError, match=f"column '{name}' .*--group '{name}'"):
        load_dataset(table, group="recording", window=window)
    assert load_dataset(table, group="recording", ignore=name, window=window).reading.group == "recording"
    assert load_dataset(table, group=name, ignore="recording", window=window).reading.group == name


def test_a_source_of_any_name_shows_in_a_shuffled_table(caplog):
    table = rows(SOURCE % 2, who=SOURCE).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="'who' has one class for each value"):
        load_dataset(table)
    assert len(make_dataset(table.drop(columns="label"), table.label).fields) == 3 and "'who' has one" in caplog.text


@KINDS
def test_conditions_and_facts_about_a_subject_are_not_asked_about(window):
    table = rows(recording=TAKE, gain=TAKE % 3, code=TAKE % 2)
    assert load_dataset(table, group="recording", window=window).reading.group == "recording"
    table = rows(subject=SOURCE, age=30 + SOURCE // 2)
    assert load_dataset(table, group="subject", window=window).reading.group == "subject"
