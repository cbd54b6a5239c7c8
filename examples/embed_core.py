"""A popgate core inside your own Amaranth design, which counts the rows that fall in each class.

Run: python embed_core.py popgate-demo/model.json popgate-demo/test.csv
"""

import argparse

import numpy as np
from amaranth import Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from popgate.construct import classify, load_model, load_ports
from popgate.hdl import Core, HardwareOptions, pack_words


class Tally(wiring.Component):
    """Takes a stream of rows. ``counts[k]`` is how many have been put in class k."""

    def __init__(self, model):
        self.core = Core(model, HardwareOptions(interface="stream", pipeline=2))
        counts = data.ArrayLayout(32, len(model.classes))
        super().__init__({"rows": In(stream.Signature(model.encoder.width)), "counts": Out(counts)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.core = core = self.core
        wiring.connect(m, wiring.flipped(self.rows), core.rows)
        m.d.comb += core.answers.ready.eq(1)
        with m.If(core.answers.valid):
            count = self.counts[core.answers.payload.y]
            m.d.sync += count.eq(count + 1)
        return m


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="popgate-demo/model.json")
    parser.add_argument("table", nargs="?", default="popgate-demo/test.csv")
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    ports = load_ports(model, arguments.table)
    tally, counts = Tally(model), []

    async def bench(ctx):
        ctx.set(tally.rows.valid, 1)
        for word in pack_words(model.encoder.fields, ports):
            ctx.set(tally.rows.payload, word)
            await ctx.tick().until(tally.rows.ready)
        ctx.set(tally.rows.valid, 0)
        await ctx.tick().repeat(tally.core.manifest.latency)
        counts.extend(ctx.get(tally.counts))

    simulator = Simulator(tally)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()

    expected = np.bincount(classify(model, ports), minlength=len(counts)).tolist()
    for label, count, wanted in zip(model.classes, counts, expected, strict=True):
        print(f"{label}: {count} rows in the circuit, {wanted} in software")
    return counts != expected


if __name__ == "__main__":
    raise SystemExit(main())
