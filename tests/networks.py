"""Random models and rows, and a slow, plain evaluator that shares nothing with the product."""

import numpy as np

from popgate.construct.model import Bit, Encoder, Field, Model, Output, Pair, Unit, Vote

MIXED_FIELDS = (
    Field("flag", "integer", 1),
    Field("small", "integer", 3),
    Field("offset", "integer", 5, signed=True),
    Field("level", "real", 8, fraction_bits=4),
    Field("wide", "integer", 13, signed=True),
    Field("colour", "category", 2, categories=("blue", "green", "red"), missing=3),
    Field("spin", "sign", 1),
)


def bit_fields(count):
    return tuple(Field(f"x{index}", "integer", 1) for index in range(count))


def random_model(seed=0, arch="single", classes=3, units=12, fan_in=(1, 9), fields=MIXED_FIELDS, links=None):
    """A model whose units mostly switch. `links` is the number of votes or pairs in each class."""
    rng = np.random.default_rng(seed)
    bits = []
    for index, field in enumerate(fields):
        values = {int(value) for value in rng.integers(field.low + 1, field.high + 1, size=3)}
        bits += [Bit(index, "==" if field.kind == "category" else ">=", value) for value in sorted(values)]
    layer = []
    for _ in range(units):
        size = min(int(rng.integers(fan_in[0], fan_in[1] + 1)), len(bits))
        inputs = tuple(sorted(rng.choice(len(bits), size, replace=False).tolist()))
        matches = int(np.clip(round(rng.normal((size + 1) / 2, size**0.5 / 3)), 1, size))
        layer.append(Unit.at_least(matches, inputs, tuple(rng.choice([-1, 1], size).tolist())))
    links = links or -(-units // 2)
    outputs = []
    for index in range(classes):
        if arch == "single":
            voters = rng.choice(units, min(links, units), replace=False).tolist()
            votes = tuple(Vote(unit, int(rng.choice([-2, -1, 1, 1, 2, 4]))) for unit in voters)
            bias = int(rng.integers(-1, 2)) - sum(vote.weight for vote in votes) // 2
            outputs.append(Output(f"c{index}", bias, votes=votes))
        else:
            pairs = tuple(Pair(*rng.integers(units, size=2).tolist()) for _ in range(links))
            outputs.append(Output(f"c{index}", int(rng.integers(2)), pairs=pairs))
    return Model(Encoder(tuple(fields), tuple(bits)), tuple(layer), arch, tuple(outputs))


def random_ports(model, rows, seed=0):
    rng = np.random.default_rng(seed)
    return np.stack([rng.integers(f.low, f.high, size=rows, endpoint=True) for f in model.encoder.fields], axis=1)


def plain_scores(model, row):
    """Class scores by the definitions, with the cascade as the paper draws it, in unbounded integers."""
    signs = [
        1 if (row[b.field] == b.value if b.test == "==" else row[b.field] >= b.value) else -1
        for b in model.encoder.bits
    ]
    on = [sum(w * signs[i] for i, w in zip(u.inputs, u.weights, strict=True)) >= u.threshold for u in model.units]
    scores = []
    for output in model.outputs:
        nodes = []
        for pair in output.pairs:
            nodes.append(sum(1 if on[unit] else -1 for unit in pair) + sum(nodes))
        verdict = (sum(nodes) > 0) - (sum(nodes) < 0)
        scores.append(output.bias + verdict + sum(weight for unit, weight in output.votes if on[unit]))
    return scores


def plain_answer(model, row):
    scores = plain_scores(model, row)
    return scores.index(max(scores))
