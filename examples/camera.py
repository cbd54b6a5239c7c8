"""A popgate core behind a camera's parallel port, which has frame-valid and line-valid signals and cannot wait.

The simulated camera sends frames with a bar that lies across or down. One frame breaks off half way, gives no answer,
and does not spoil the next. Give the path of a model from `popgate train --convolve` to try it on random frames.

Run: python camera.py
"""

import argparse

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from popgate.construct import classify, load_model
from popgate.construct.model import Bit, Encoder, Field, Frame, Model, Output, Region, Tap, Unit, Vote
from popgate.hdl import Core, HardwareOptions, pack_words

HEIGHT, WIDTH, BAR = 10, 16, 4
FRAMES, BROKEN = 6, 2
LINE_GAP, FRAME_GAP = 3, 8  # clocks of blanking


class CameraClassifier(wiring.Component):
    """Runs on the pixel clock. ``answer`` is a frame's class, on the one clock on which ``answered`` is 1."""

    def __init__(self, model):
        self.core = Core(model, HardwareOptions(interface="stream", pipeline=3))
        camera = {"frame_valid": In(1), "line_valid": In(1), "pixel": In(self.core.manifest.width)}
        super().__init__(camera | {"answer": Out(range(len(model.classes))), "answered": Out(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.core = core = self.core
        first = Signal(init=1)  # no pixel has come since frame-valid was low
        m.d.sync += first.eq(~self.frame_valid | first & ~self.line_valid)
        m.d.comb += [
            core.rows.valid.eq(self.frame_valid & self.line_valid),
            core.rows.payload.data.eq(self.pixel),
            core.rows.payload.start.eq(first),
            core.answers.ready.eq(1),  # so the core is always ready for a pixel
            self.answer.eq(core.answers.payload.y),
            self.answered.eq(core.answers.valid),
        ]
        return m


def bar_model():
    """Two sliding units, which fire on `BAR` bright pixels in a line and in a column."""
    taps = [Tap(0, back) for back in range(BAR)] + [Tap(0, up * WIDTH) for up in range(BAR)]
    sliding = [Unit.at_least(BAR, tuple(range(first, first + BAR)), (1,) * BAR) for first in (0, BAR)]
    regions = [Region(1, BAR - 1, HEIGHT, WIDTH), Region(BAR - 1, 0, HEIGHT, WIDTH)]
    grey, bright = Field("grey", "integer", 8), Bit(0, ">=", 128)
    frame = Frame(HEIGHT * WIDTH, (grey,), (), (bright,), taps, sliding, regions=regions, width=WIDTH)
    names = "across", "down"
    flags = Encoder(tuple(Field(name, "integer", 1) for name in names), (Bit(0, ">=", 1), Bit(1, ">=", 1)))
    outputs = tuple(Output(name, votes=(Vote(index, 1),)) for index, name in enumerate(names))
    return Model(flags, (Unit((0,), (1,), 1), Unit((1,), (1,), 1)), "single", outputs, frame=frame)


def bar_frames(rng):
    frames = rng.integers(100, size=(FRAMES, HEIGHT, WIDTH, 1))
    for index, frame in enumerate(frames):
        top, left = rng.integers(1, HEIGHT - BAR), rng.integers(WIDTH - BAR)
        lines, pixels = (BAR, 1) if index % 2 else (1, BAR)
        frame[top : top + lines, left : left + pixels] = 200
    return frames


def camera_clocks(model, frames):
    """Frame-valid, line-valid and the pixel, on each clock."""
    for index, frame in enumerate(frames):
        for line in frame[: len(frame) // 2] if index == BROKEN else frame:
            yield from [(1, 0, 0)] * LINE_GAP
            yield from ((1, 1, word) for word in pack_words(model.columns, line))
        yield from [(0, 0, 0)] * FRAME_GAP


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?")
    path, rng = parser.parse_args().model, np.random.default_rng(0)
    if path:
        model = load_model(path)
        levels = [field.high + 1 for field in model.columns]
        frames = rng.integers(levels, size=(FRAMES, *model.frame.shape, len(levels)))
    else:
        model, frames = bar_model(), bar_frames(rng)
    top, answers = CameraClassifier(model), []

    async def bench(ctx):
        for levels in camera_clocks(model, frames):
            for pin, level in zip((top.frame_valid, top.line_valid, top.pixel), levels, strict=True):
                ctx.set(pin, level)
            _, _, answered, answer = await ctx.tick().sample(top.answered, top.answer)
            if answered:
                answers.append(answer)

    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()

    expected = classify(model, np.delete(frames, BROKEN, axis=0).reshape(FRAMES - 1, -1)).tolist()
    for where, found in ("the circuit", answers), ("software", expected):
        print(f"In {where}: {', '.join(model.classes[answer] for answer in found)}")
    return answers != expected


if __name__ == "__main__":
    raise SystemExit(main())
