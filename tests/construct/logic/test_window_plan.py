"""A signal's planned LUTs and registers, clock by clock, against the plain definitions."""

import itertools

import numpy as np
import pytest
from msgspec.structs import replace
from networks import (
    COLOURS,
    GREY,
    peaks,
    plain_answer,
    plain_counts,
    random_frame_model,
    random_ports,
    random_signal_model,
)

from popgate.construct import Bit, InputError
from popgate.construct.logic.counters import MOST_BITS, Cycle, counter, traces
from popgate.construct.logic.counting import threshold_adder
from popgate.construct.logic.luts import map_luts
from popgate.construct.logic.netlist import Netlist
from popgate.construct.logic.plan import estimate_luts, estimate_registers, plan
from popgate.construct.logic.sequential import Sequential
from popgate.construct.logic.steps import step_tests
from popgate.construct.logic.window import Flag, plan_window
from popgate.construct.model import Frame, Region, Tap, Unit


def settle(gates, nodes):
    """A reader of literals, given each input node's value."""
    nodes = {0: 0} | nodes
    for node, gate in gates.items():
        nodes[node] = gate.table >> sum(nodes.get(source, 0) << k for k, source in enumerate(gate.inputs)) & 1
    return lambda literal: nodes.get(literal >> 1, 0) ^ literal & 1


def clock(luts, states, stored, inputs):
    """The first output, and the registers after a clock. Each is a queue of its `length`, the oldest first."""
    queues = {node: stored.get(node, [state.rest] * state.length) for node, state in states.items()}
    held = {node: queue[0] for node, queue in queues.items()}
    first, *reads = map(settle(luts.gates, dict(enumerate(inputs, 1)) | held), luts.outputs)
    for node, data, enable, clear in zip(states, reads[::3], reads[1::3], reads[2::3], strict=True):
        queues[node] = [states[node].rest] if clear else [*queues[node][1:], data] if enable else queues[node]
    return first, queues


@pytest.mark.parametrize("size", range(1, MOST_BITS + 1))
def test_a_cycle_repeats_no_state(size):
    cycle = Cycle(size, size % 2 == 1 or size < 7)
    columns = [f"{trace:0{cycle.period}b}" for trace in traces(cycle)]
    assert len(set(zip(*columns, strict=True))) == cycle.period


@pytest.mark.parametrize("lut_size", [4, 6])
@pytest.mark.parametrize("cuts", [[1], [2], [1, 2, 3], [16], [17, 18], [64, 128], [5, 70, 197], [300]])
def test_a_counter_sets_each_flag_at_its_cut(cuts, lut_size):
    net = Sequential(2, 20, lut_size)
    made = counter(net, "count", cuts, *net.inputs[:2])
    luts, stored = map_luts(net, [0, *(literal for state in net.states.values() for literal in state.reads)]), {}
    assert len(luts.gates) <= 1 + len(cuts) * (2 if lut_size == 6 else 3)
    for _ in range(2):
        for count in range(cuts[-1] + 140):
            assert [stored.get(made.flags[cut] >> 1, [0])[0] for cut in cuts] == [count >= cut for cut in cuts]
            for enable in 0, 1:
                _, stored = clock(luts, net.states, stored, [enable, 0])
        _, stored = clock(luts, net.states, stored, [1, 1])


@pytest.mark.parametrize("tests", [((">=", 1),), (("==", -3),), tuple((">=", v) for v in (-16, -15, -7, 0, 3, 9, 15))])
def test_steps_are_tested_exactly(tests):
    net = Netlist(8, 4)
    literals = step_tests(net, net.inputs[:4], net.inputs[4:], tests)
    for now, before in itertools.product(range(16), repeat=2):
        read = settle(net.gates, {k + 1: (now | before << 4) >> k & 1 for k in range(8)})
        assert list(map(read, literals)) == [Bit(0, *test).holds(now - before) for test in tests]


@pytest.mark.parametrize(
    ("model", "lut_size"),
    [
        (random_signal_model(16, 16, 1, 3), 6),
        (random_signal_model(21, 21, 2, 1), 4),
        (random_signal_model(150, 150, 32, 2), 4),
        (random_signal_model(2, 2, 1, 1), 6),
        (random_frame_model(0, (20, 1), channels=COLOURS), 6),
        (random_frame_model(1, (2, 2)), 6),
        (random_frame_model(2, (7, 9), 2, COLOURS), 4),
        (random_frame_model(3, (4, 17)), 6),
    ],
)
def test_the_planned_scan_is_the_models(model, lut_size):
    scan = model.front
    bits = [replace(bit, test="==") if k % 4 == 0 else bit for k, bit in enumerate(model.encoder.bits)]
    model = replace(model, encoder=replace(model.encoder, bits=tuple(bits)))
    planned, stored, rng = plan(model, lut_size), {}, np.random.default_rng(0)
    window = planned.window

    def feed(sample, take, restart, start=0):
        word = [int(value) >> k & 1 for value, f in zip(sample, model.columns, strict=True) for k in range(f.width)]
        return clock(window.luts, window.states, stored, [*word, take, restart, start])

    for row in random_ports(model, 12):
        samples, starts = row.reshape(scan.length, -1), scan.has_start and rng.random() < 0.5
        if rng.random() < 0.5:
            for sample in samples[: rng.integers(scan.length)]:
                _, stored = feed(sample, 1, 0)
            _, stored = feed(samples[0], int(rng.integers(2)), not starts)
        for place, sample in enumerate(samples):
            if rng.random() < 0.3:
                _, stored = feed(samples[0], 0, 0, 1)
            ends, stored = feed(sample, 1, 0, starts and place == 0)
            assert ends == (place == scan.length - 1)
        if window.control.holds:
            _, stored = feed(samples[0], 0, 0)
        flags = {flag: stored[literal >> 1][0] for flag, literal in window.flags.items()}
        counted = [(count, scan.region(unit).size - count) for unit, count in enumerate(plain_counts(model, row))]
        assert flags == {flag: counted[flag.unit][flag.misses] >= flag.cut for flag in flags}
        read = settle(planned.luts.gates, {node: flags.get(flag, 0) for node, flag in enumerate(planned.flags, 1)})
        assert sum(read(bit) << k for k, bit in enumerate(planned.luts.outputs)) == plain_answer(model, row)


@pytest.mark.parametrize(("size", "threshold"), [(size, k) for size in (5, 6) for k in range(1, size + 1)])
def test_a_unit_of_up_to_six_inputs_splits_into_three_lut4s(size, threshold):
    net = Netlist(size, 4)
    literal = threshold_adder(net, [(bit, 2) for bit in net.inputs], 2 * threshold, split=True)
    assert len(net.cone([literal])) == 3 - (threshold in (1, size))
    for bits in itertools.product([0, 1], repeat=size):
        assert settle(net.gates, dict(enumerate(bits, 1)))(literal) == (sum(bits) >= threshold)


def test_a_cut_near_the_top_costs_as_little_as_one_near_zero():
    def area(cut):
        model = peaks()
        model = replace(model, encoder=replace(model.encoder, bits=(Bit(0, ">=", cut),)))
        return estimate_luts(model).counters, estimate_registers(model)

    assert area(7) == area(1) < area(4)


@pytest.mark.parametrize("taps", [4, 5])
def test_a_flag_takes_one_lut6_beside_the_gates_that_its_region_shares(taps):
    """The regions have two ranges of columns, two bottoms and three tops."""
    regions = [Region(top, left, bottom, left + 4) for left in (2, 4) for bottom in (8, 10) for top in (2, 4, 6)]
    inputs = itertools.combinations(range(9), taps)
    units = [Unit.at_least(3, next(inputs), (1,) * taps) for _ in regions]
    patch = [Tap(0, 12 * dy + dx) for dy in range(3) for dx in range(3)]
    frame = Frame(144, GREY, (), (Bit(0, ">=", 128),), patch, units, regions=regions, width=12)
    planned = plan_window(frame, [Flag(unit, 1) for unit in range(len(units))], 6)
    bare = plan_window(replace(frame, units=[Unit((), (), 1)] * 12), [Flag(unit, 1) for unit in range(12)], 6)
    assert len(planned.luts.gates) - len(bare.luts.gates) <= len(units) + 2 * 2


def test_what_nothing_reads_is_not_built():
    model = random_signal_model()
    silent = replace(model, outputs=tuple(replace(output, votes=()) for output in model.outputs))
    assert estimate_luts(silent).total == estimate_luts(silent).control
    assert estimate_registers(silent) < 12 < 40 < estimate_registers(model)


def test_a_whole_count_is_refused():
    model = random_signal_model()
    whole = replace(model.encoder, bits=(Bit(0, "analogue", 0), *model.encoder.bits[1:]))
    with pytest.raises(InputError, match="adds one up whole"):
        plan(replace(model, encoder=whole))
