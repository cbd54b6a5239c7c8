"""A signal's core in each simulator and in the proof, the windows that are made for it, and planted faults."""

import dataclasses

import numpy as np
import pytest
from faults import plant
from msgspec.structs import replace
from networks import odd_signal_model, plain_counts, random_ports, random_signal_model

from popgate.construct import Tap, Unit
from popgate.construct.logic.plan import plan
from popgate.construct.model.evaluator import features
from popgate.hdl import HardwareOptions
from popgate.sim import Mismatch, Unproved, verify
from popgate.sim.dut import DeviceUnderTest
from popgate.sim.proof.proving import prove
from popgate.sim.proof.window import WindowClaims
from popgate.sim.stimulus.windows import WindowVectors

MODEL = random_signal_model(0, 13, 2, 2, classes=2)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (MODEL, HardwareOptions(interface="axis", bus_width=8, pipeline=2, scores=True, threshold_port=True)),
        (MODEL, HardwareOptions(interface="axi-lite", pipeline=1, threshold_port=True, reset="low")),
        (odd_signal_model(14), HardwareOptions(generic_lut_size=4)),
    ],
    ids=["axis", "axi-lite", "odd"],
)
def test_a_core_is_simulated_and_proved(model, options):
    report = verify(model, random_ports(model, 5), options, sim="netlist", rows=500, prove=True)
    assert report.counts["given"] == 5 and report.traffic["resets"] and report.proof.complete
    assert bool(report.traffic["short"]) == (options.interface != "plain")
    assert "505 windows match" in str(report) and "the delay lines" in str(report)


@pytest.mark.parametrize(("sim", "interface"), [("amaranth", "wishbone"), ("cocotb", "axis")])
def test_the_other_simulators_take_windows(sim, interface):
    assert verify(MODEL, None, HardwareOptions(interface=interface), sim=sim, rows=12).units_compared


def test_made_windows_put_counts_on_both_sides_of_cuts_that_noise_never_reaches():
    model = random_signal_model(3, 64, 1, 4)
    rare = tuple(Unit.at_least(len(unit.inputs), unit.inputs, unit.weights) for unit in model.window.units)
    bits = tuple(replace(bit, value=9 + k % 5) for k, bit in enumerate(model.encoder.bits))
    model = replace(model, window=replace(model.window, units=rare), encoder=replace(model.encoder, bits=bits))

    def missed(ports):
        counts = features(model, ports)
        return [bit for bit in bits if not {bit.value - 1, bit.value} <= set(counts[:, bit.field])]

    made = np.concatenate([batch.ports for batch in WindowVectors(model, None, 200)])
    assert len(made) == 200 and not missed(made) and missed(random_ports(model, 200))


def test_a_core_that_ignores_tlast_fails_in_simulation_and_in_the_proof(tmp_path):
    def edit(text):
        return text.replace("assign restart = ", "assign restart = rst; wire unread = ")

    manifest = plant(tmp_path, edit, MODEL, interface="axis")
    with pytest.raises(Mismatch, match=r"mismatch on window \d+ .*'count0'=") as failure:
        verify(MODEL, design=manifest, rows=64, waveform=tmp_path / "wave.vcd")
    assert f"'count0'={plain_counts(MODEL, failure.value.row)[0]}," in str(failure.value)
    with pytest.raises(Unproved, match="handshake"):
        prove(DeviceUnderTest(MODEL, manifest=manifest))


def later_taps(window):
    return replace(window, taps=tuple(Tap(bit, max(delay - 1, 0)) for bit, delay in window.taps))


@pytest.mark.parametrize(
    ("change", "part"),
    [
        (lambda window: replace(window, length=window.length + 1), "control"),
        (lambda window: replace(window, lead_in=window.lead_in + 1), "control"),
        (lambda window: replace(window, stride=1, lead_in=2 * window.lead_in), "control"),
        (later_taps, "delay line"),
    ],
)
def test_the_induction_refuses_the_plan_of_another_window(change, part):
    with pytest.raises(Unproved, match=part):
        WindowClaims(change(MODEL.window), plan(MODEL).window)


def test_the_induction_refuses_every_wrong_counter():
    model = random_signal_model(2, 40)
    planned = plan(model).window
    WindowClaims(model.window, planned)
    for index, counter in planned.counters.items():
        late = counter._replace(flags={cut + 1: flag for cut, flag in counter.flags.items()})
        with pytest.raises(Unproved, match=f"counter of sliding unit {index}"):
            WindowClaims(model.window, dataclasses.replace(planned, counters=planned.counters | {index: late}))
    for node, state in planned.states.items():
        for wrong in {"enable": 1}, {"clear": state.clear ^ 1}, {"data": state.data ^ 1}:
            planned.net.states[node] = state._replace(**wrong)
            with pytest.raises(Unproved):
                WindowClaims(model.window, planned)
        planned.net.states[node] = state


def test_the_solver_refuses_the_plan_of_other_tests_and_units():
    window, dut = MODEL.window, DeviceUnderTest(MODEL)
    dut.branches = []  # the file is the plan's, and only the plan is in question
    cuts = tuple(replace(bit, value=bit.value + (bit.field >= len(window.channels))) for bit in window.bits)
    units = tuple(replace(unit, threshold=unit.threshold + 2) for unit in window.units)
    for other, part in (replace(window, bits=cuts), "test"), (replace(window, units=units), "sliding unit"):
        dut.design.model = replace(MODEL, window=other)
        with pytest.raises(Unproved, match=f"the logic of {part}"):
            prove(dut)
