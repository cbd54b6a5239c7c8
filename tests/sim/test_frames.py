"""A frame's core in each simulator and in the proof, the frames that are made for it, and planted faults."""

import dataclasses

import numpy as np
import pytest
from faults import plant
from msgspec.structs import replace
from networks import COLOURS, random_frame_model, random_ports

from popgate.construct import Unit
from popgate.construct.logic.plan import plan
from popgate.construct.model.evaluator import features
from popgate.hdl import Design, HardwareOptions
from popgate.hdl.wires import ADVANCE
from popgate.sim import Mismatch, Unproved, verify
from popgate.sim.dut import DeviceUnderTest
from popgate.sim.proof.proving import prove
from popgate.sim.proof.window import WindowClaims
from popgate.sim.stimulus.windows import WindowVectors

LONG = random_frame_model(1, (4, 17), classes=2)
STRIDED = random_frame_model(3, (5, 7), 2, COLOURS)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (LONG, HardwareOptions(interface="axis", pipeline=9, scores=True, threshold_port=True, generic_lut_size=4)),
        (STRIDED, HardwareOptions(interface="axis", bus_width=8, pipeline=4)),
        (STRIDED, HardwareOptions(interface="wishbone", pipeline=3)),
        (random_frame_model(0, (12, 1), channels=COLOURS), HardwareOptions(pipeline=11)),
    ],
    ids=["ram", "beats", "wishbone", "a signal shorter than its pipeline"],
)
def test_a_core_is_simulated_and_proved(model, options):
    report = verify(model, random_ports(model, 5), options, sim="netlist", rows=200, prove=True)
    assert report.traffic["resets"] and report.proof.complete
    assert ("their RAM" in str(report)) == (model is LONG)
    assert (Design(model, options).datapath.schedule.lag > 0) == bool(model.frame)


@pytest.mark.parametrize(
    ("sim", "style", "model"),
    [("amaranth", "mapped", LONG), ("cocotb", "rtl", LONG), ("netlist", "rtl", STRIDED), ("c", "mapped", STRIDED)],
    ids=["amaranth", "cocotb", "netlist", "c"],
)
def test_the_other_simulators_and_the_rtl_style_take_frames(sim, style, model):
    rows = 8 if model is LONG else 200
    report = verify(model, None, HardwareOptions(pipeline=6, style=style), sim=sim, rows=rows)
    assert f"{rows} frames match" in str(report)


def test_made_frames_put_counts_on_both_sides_of_cuts_that_noise_never_reaches():
    model = random_frame_model(5, (16, 16), channels=COLOURS)
    rare = tuple(Unit.at_least(len(unit.inputs), unit.inputs, unit.weights) for unit in model.frame.units)
    bits = tuple(replace(bit, value=1 + model.frame.region(bit.field).size // 6) for bit in model.encoder.bits)
    model = replace(model, frame=replace(model.frame, units=rare), encoder=replace(model.encoder, bits=bits))

    def missed(ports):
        counts = features(model, ports)
        return [bit for bit in bits if not {bit.value - 1, bit.value} <= set(counts[:, bit.field])]

    made = np.concatenate([batch.ports for batch in WindowVectors(model, None, 100)])
    assert not missed(made) and missed(random_ports(model, 100))


@pytest.mark.parametrize(
    ("interface", "old", "new", "part"),
    [
        ("stream", " x_start, take }", " 1'h0, take }", "the control"),
        ("axis", "assign restart = ", "assign restart = rst; wire unread = ", "handshake"),
        ("stream", "if (en) words[writing]", "if (en) words[reading]", "line buffer"),
        ("stream", "if (en) q <= words", "q <= words", "line buffer"),
    ],
    ids=["start", "tlast", "address", "enable"],
)
def test_a_fault_fails_in_simulation_and_in_the_proof(interface, old, new, part, tmp_path):
    manifest = plant(tmp_path, lambda text: text.replace(old, new), LONG, interface=interface)
    with pytest.raises(Mismatch, match="mismatch on frame"):
        verify(LONG, design=manifest, rows=64, waveform=tmp_path / "wave.vcd")
    with pytest.raises(Unproved, match=part):
        prove(DeviceUnderTest(LONG, manifest=manifest))


@pytest.mark.parametrize("model", [LONG, STRIDED], ids=["long", "strided"])
def test_the_induction_refuses_every_wrong_register(model):
    planned = plan(model).window
    WindowClaims(model.frame, planned)
    for node, state in planned.states.items():
        for wrong in {"enable": 1}, {"clear": state.clear ^ 1}, {"data": state.data ^ 1}:
            planned.net.states[node] = state._replace(**wrong)
            with pytest.raises(Unproved):
                WindowClaims(model.frame, planned)
        planned.net.states[node] = state


@pytest.mark.parametrize("edge", ["top", "left", "bottom", "right"])
def test_the_induction_refuses_the_plan_of_other_regions(edge):
    frame, planned = LONG.frame, plan(LONG).window
    unit = max(planned.counters, key=lambda unit: frame.region(unit).size)
    regions, region = list(frame.regions), frame.region(unit)
    regions[unit] = region._replace(**{edge: getattr(region, edge) + (1 if edge in ("top", "left") else -1)})
    with pytest.raises(Unproved, match="control"):
        WindowClaims(replace(frame, regions=regions), planned)


def test_the_induction_refuses_a_ram_of_another_length():
    planned = plan(LONG).window
    shorter = planned.addresses._replace(length=planned.addresses.length - 1)
    with pytest.raises(Unproved, match="addresses"):
        WindowClaims(LONG.frame, dataclasses.replace(planned, addresses=shorter))


def test_the_proof_refuses_a_pipeline_with_a_wrong_lag_or_one_that_stalls():
    dut = DeviceUnderTest(LONG, HardwareOptions(pipeline=6))
    dut.branches, schedule = [], dut.design.datapath.schedule  # only the schedule is in question
    flag = next(state.wire for state in schedule.states if state.part == "counters")
    schedule.lags[flag] -= 1
    with pytest.raises(Unproved, match="is read when"):
        prove(dut)
    schedule.lags[flag] += 1
    schedule.registers[0] = schedule.registers[0]._replace(enable=ADVANCE)
    with pytest.raises(Unproved, match="does not move"):
        prove(dut)
