"""What train, evaluate and sweep say of rows that are held out."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from popgate.cli.main import main
from popgate.construct import TrainOptions, load_model, make_dataset, train
from popgate.explore import load_sweep
from popgate.explore.sweeps.jobs import Train
from popgate.explore.sweeps.store import job_versions, tool_versions

TRAIN = "train log.csv -o m.json --method switch"


def run(words, code=0):
    result = CliRunner().invoke(main, words.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stderr if code else result.stdout


def write_log(name, recordings, seed=0):
    """Each recording is a random walk from a start of its own, and the classes take turns."""
    rng, length = np.random.default_rng(seed), 360 // recordings
    walks = 50 * rng.normal(size=(recordings, 1, 4)) + rng.normal(size=(recordings, length, 4)).cumsum(axis=1)
    number = np.arange(recordings).repeat(length)
    table = pd.DataFrame(walks.reshape(-1, 4), columns=list("abcd"))
    table.assign(rig=[f"rig {n}" for n in number], label=number % 2).to_csv(name, index=False)


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_log("log.csv", 12)
    write_log("new.csv", 12, seed=1)


def test_train_says_what_it_held_out():
    assert "in whole runs" in run(f"{TRAIN} --ignore rig")
    assert "set aside from the training table" in run(f"{TRAIN} --ignore rig --shuffle")
    assert "only 12 groups" in run(f"{TRAIN} --group rig")
    assert [field.name for field in load_model("m.json").encoder.fields] == list("abcd")


def test_evaluate_repeats_the_figure_of_the_validation_rows():
    report = run(f"{TRAIN} --group rig --validation new.csv")
    figure, right = re.search(r"Held out +(\S+) accuracy: (\d+) of 360 rows of the validation", report).groups()
    assert f"{figure}: {right} of 360" in run("evaluate m.json new.csv")
    facts = json.loads(run("evaluate m.json new.csv --json --group rig"))
    assert facts["correct"] == np.trace(facts["confusion"]) == int(right)
    assert facts["interval"][0] < facts["accuracy"] < facts["interval"][1]


@pytest.mark.parametrize(("words", "advice"), [("--ignore rig", "--group"), ("--group rig", "--validation")])
def test_one_recording_of_each_class_gives_no_figure(words, advice):
    write_log("log.csv", 2)
    report = run(f"{TRAIN} {words} --compare")
    assert advice in report and not re.search(r"(Held out|Compare) +\d", report)
    assert advice in run(f"sweep log.csv -o sweep {words}", code=2)


def test_weighted_and_unweighted_figures_say_which_they_are():
    report = run(f"{TRAIN} --group rig --balance --test new.csv")
    assert re.findall(r"% (\w+) accuracy", report) == ["weighted", "unweighted", "unweighted"]


def test_a_sweep_sets_whole_groups_aside_or_takes_the_users_rows():
    words = "sweep log.csv -o sweep --group rig --method switch --luts auto --level estimate -j 1"
    run(words)
    assert load_sweep("sweep").data.rows == (240, 60, 60)
    run(f"{words} --validation new.csv")
    assert load_sweep("sweep").data.rows == (300, 360, 60)


def test_another_scikit_learn_trains_a_sweep_again():
    versions, job = tool_versions(), Train(TrainOptions())
    assert job_versions(job, versions) != job_versions(job, {**versions, "scikit-learn": "0.1"})


@pytest.mark.parametrize("words", [TRAIN, "sweep log.csv -o sweep --method switch --luts auto --level estimate -j 1"])
def test_rows_that_are_not_new_or_lack_a_class_get_a_notice(words):
    def notices(options):
        return CliRunner().invoke(main, f"{words} --ignore rig {options}".split(), catch_exceptions=False).stderr

    old, new = pd.read_csv("log.csv"), pd.read_csv("new.csv")
    pd.concat([old[:90], new]).to_csv("mixed.csv", index=False)
    new[new.label == 0].to_csv("half.csv", index=False)
    said = notices("--test mixed.csv --validation half.csv")
    assert "90 of the 450 test rows are copies" in said and "validation rows have no class '1'" in said
    said = notices("--test half.csv --validation mixed.csv")
    assert "90 of the 450 validation rows are copies" in said and "test rows are" not in said and "no class" not in said


def test_rows_that_recur_by_chance_are_not_called_copies():
    bits = np.random.default_rng(0).integers(2, size=(200, 3))
    pd.DataFrame(bits, columns=list("abc")).assign(label=bits.sum(axis=1) > 1).to_csv("log.csv", index=False)
    result = CliRunner().invoke(main, f"{TRAIN} --test log.csv".split(), catch_exceptions=False)
    assert result.exit_code == 0 and "copies" not in result.stderr


def test_a_perfect_sweep_has_an_interval_and_a_rate_may_be_a_percentage():
    values = np.random.default_rng(0).integers(16, size=(430, 6))
    pd.DataFrame(values, columns=list("abcdef")).assign(label=values[:, 0] > 7).to_csv("log.csv", index=False)
    run("sweep log.csv -o sweep --method switch --luts auto --level estimate -j 1")
    assert "94.4% to 100.0% at 95% confidence" in Path("sweep/report.html").read_text()  # 65 of 65
    run("train log.csv -o m.json --positive True --false-positive-rate 5% --effort 0.1")
    assert load_model("m.json").working_point.false_positive_rate == 0.05


def test_a_signal_s_copied_windows_get_the_notice_from_the_api_too(caplog):
    windows = np.random.default_rng(0).integers(100, size=(60, 8, 1))
    data = make_dataset(windows, np.arange(60) % 2)
    train(replace(data, validation=data), TrainOptions(luts=40, effort=0.05))
    assert "60 of the 60 validation rows are copies" in caplog.text
