"""The kernels of vote growth, each against the same thing written plainly in NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from numba import njit
from scipy.ndimage import affine_transform
from scipy.special import logsumexp, softmax

from popgate.construct import Bit, Dataset, Field, TrainOptions
from popgate.construct.model.evaluator import encode
from popgate.construct.trainers.cuts import roundest
from popgate.construct.vote import augmentation, loss, search
from popgate.construct.vote.arrays import Minibatch
from popgate.construct.vote.candidates import informative_bits
from popgate.construct.vote.neighbours import neighbours
from popgate.construct.vote.settings import Settings
from popgate.construct.vote.table import TableSource


def table(ports, targets, width=8):
    fields = tuple(Field(f"x{k}", "integer", width) for k in range(ports.shape[1]))
    return Dataset(fields, ports, tuple(map(str, range(targets.max() + 1))), targets.astype(np.intp))


def whole_shard(data, bits):
    return TableSource(data, TrainOptions(), Settings(), bits).whole


def bit_sets(flags):
    return np.packbits(flags, axis=-1, bitorder="little").view(np.uint16)


def unpacked(words):
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")


@pytest.mark.parametrize(
    ("low", "high", "origin", "cut"), [(100, 200, 0, 128), (65, 127, 0, 96), (7, 7, 0, 7), (-3, 9, -16, 0)]
)
def test_the_roundest_cut(low, high, origin, cut):
    assert roundest(low, high, origin) == cut


def test_the_labels_give_one_column_of_thousands_its_exact_cuts():
    ports = np.random.default_rng(0).integers(256, size=(3000, 2500), dtype=np.uint8)
    data = table(ports, (ports[:, 2222] >= 37) & (ports[:, 2222] < 141))
    bits = informative_bits(data, TrainOptions(), Settings())
    assert {Bit(2222, ">=", 37), Bit(2222, ">=", 141)} <= set(bits)
    assert [bit.field for bit in bits[:2]] == [2222, 2222]
    assert len(bits) == Settings().most_bits


def test_a_shard_holds_the_encoded_rows_both_ways_round():
    data = table(np.random.default_rng(0).integers(256, size=(700, 9)), np.arange(700) % 2)
    bits = [Bit(field, ">=", cut) for field in range(9) for cut in range(1, 256, 4)]
    shard, wanted = whole_shard(data, bits), np.zeros((1024, 1024), bool)
    wanted[: len(bits), :700] = encode(bits, data.ports)
    assert (unpacked(shard.columns) == wanted).all() and (unpacked(shard.packed) == wanted.T).all()


def test_neighbours_are_the_nearest():
    packed = np.random.default_rng(0).integers(2**63, size=(200, 3), dtype=np.uint64)
    distances = np.bitwise_count(packed[:, None] ^ packed).sum(axis=2)
    found = np.take_along_axis(distances, neighbours(packed, 5), axis=1)
    assert (found == np.sort(distances, axis=1)[:, 1:6]).all()


def test_noise_neither_moves_nor_makes_a_missing_value():
    rng = np.random.default_rng(0)
    ports = np.where(np.arange(2000)[:, None] < 500, 255, rng.integers(200, 255, size=(2000, 1)))
    data = replace(
        table(ports, np.arange(2000) % 2), fields=(Field("x", "integer", 8, missing=255, reserves_missing=True),)
    )
    jitter = augmentation.jittered(data, rng.integers(2000, size=(2000, 8)), 1.0, Settings(swap_share=0.0))
    moved = jitter(np.arange(2000), rng)(0)
    assert (moved[:500] == 255).all() and moved[500:].max() == 254 and (moved != ports[:, 0]).mean() > 0.25


def test_a_warp_is_bilinear():
    images = np.random.default_rng(0).integers(256, size=(2, 7, 9, 3), dtype=np.uint8)
    affine, out = np.array([[[1.05, 0.1, -0.4], [-0.08, 0.9, 0.7]]], np.float32), np.empty((1, 7, 9, 3), np.uint8)
    augmentation._resample(images, np.array([1]), affine, out)
    for channel in range(3):
        wanted = affine_transform(images[1, ..., channel].astype(float), affine[0], order=1, mode="nearest")
        assert out[0, ..., channel] == pytest.approx(wanted, abs=1)


def test_the_search_mends_and_completes_a_planted_unit():
    ports = np.random.default_rng(0).integers(2, size=(4000, 600))
    fires = ports[:, [3, 70, 599]].sum(axis=1) + 2 - ports[:, [20, 64]].sum(axis=1) >= 3
    shard = whole_shard(table(ports, fires, width=1), [Bit(field, ">=", 1) for field in range(600)])
    gains, literals = np.pad(np.where(fires, 1, -1), (0, 96)).astype(np.float32), np.array([200, 6, 41, 140, 0, 0])

    @njit
    def find(batch, gains, literals):
        work = search.workspace(batch)
        work.fees.fill(1)
        for row in range(len(gains)):
            work.gains[row] = gains[row]
        return search.improve(batch, work, literals, 4, 3, 1.0, 1000, 12)

    size, needed = find(
        Minibatch(shard.packed, shard.columns, shard.columns, gains, gains[None], gains), gains, literals
    )
    assert (sorted(literals[:size]), needed) == ([6, 41, 129, 140, 1198], 3)


def test_gains_and_changes_follow_the_loss():
    rng = np.random.default_rng(0)
    logits, labels, weights = rng.normal(size=(4, 512)), rng.integers(4, size=512), rng.random(512, np.float32)
    old, new = rng.integers(2, size=(2, 512))
    votes, others, shifts = np.array([0, 2, -1, 0]), np.array([1, 0, -2, 0]), np.array([0, 0.5, 0, -1])

    def losses(logits):
        return weights * (logsumexp(logits, axis=0) - logits[labels, np.arange(512)])

    @njit
    def change(batch, old, new, gains):
        moved, steps = loss.logit_steps(votes, others, shifts, 0.7)
        loss.row_gains(batch, old, moved, steps, gains)
        added = loss.added_loss(batch, old, new, moved, steps)
        loss.apply_change(batch, old, new, moved, steps)
        return added

    odds = loss.probabilities((logits / 2 - 1).astype(np.float32), np.ones(4, np.float32), 2.0)
    assert odds == pytest.approx(softmax(logits, axis=0), abs=1e-5)
    members, gains = bit_sets(labels == np.arange(4)[:, None]), np.empty(512, np.float32)
    batch = Minibatch(np.zeros((512, 8), np.uint64), members, members, weights, odds, np.ones(512, np.float32))
    added, error = change(batch, bit_sets(old), bit_sets(new), gains)
    off = logits + 0.7 * (shifts[:, None] - np.outer(votes, old))
    after = off + 0.7 * np.outer(others, new)
    assert gains == pytest.approx(losses(off) - losses(off + 0.7 * others[:, None]), abs=1e-4)
    assert added == pytest.approx((losses(after) - losses(logits)).sum(), abs=0.01)
    assert error == pytest.approx(np.linalg.norm(losses(after) - losses(logits)), abs=0.01)
    assert batch.odds * batch.norms == pytest.approx(softmax(after, axis=0), abs=1e-5)
