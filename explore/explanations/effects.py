"""What each unit does for a model's answers, over many rows and for one."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...construct.data.dataset import Dataset
from ...construct.evaluation.calibration import best_scale, tie_breaks
from ...construct.model import Model
from ...construct.model.evaluator import fire, scorer, scores, updater
from ...construct.support.arrays import Flags, Ports

_CURVE_POINTS = 150
MOST_TRACING_WORK = 10**9
"""Past this `tracing_work`, the effects of units that feed other units would take minutes, and are not measured."""


class Link(NamedTuple):
    """Where a unit is wired: a class, the place in that class's votes or pairs, and the vote (0 in a pair)."""

    output: int
    place: int
    weight: int


def unit_links(model: Model) -> list[list[Link]]:
    """For each unit, every place where a class reads it."""
    links: list[list[Link]] = [[] for _ in model.units]
    for index, output in enumerate(model.outputs):
        for place, (unit, weight) in enumerate(output.votes):
            links[unit].append(Link(index, place, weight))
        for place, pair in enumerate(output.pairs):
            for unit in dict.fromkeys(pair):
                links[unit].append(Link(index, place, 0))
    return links


def reader_counts(model: Model) -> list[int]:
    """For each unit, how many later units read it."""
    first_unit = len(model.encoder.bits)
    sources = np.fromiter(chain.from_iterable(unit.inputs for unit in model.units), np.intp)
    return np.bincount(sources, minlength=first_unit + len(model.units))[first_unit:].tolist()


def tracing_work(model: Model) -> int:
    """The weights that are evaluated to follow every unit's effect on one row through the later layers."""
    layers = np.array(model.unit_layers, np.intp)
    weights = np.bincount(layers, [len(unit.inputs) for unit in model.units])
    return int((weights.sum() - weights.cumsum())[layers].sum())


class Scored(NamedTuple):
    """Some of the rows, by index, with each class's score and the place of its deciding pair: (classes, rows) each.

    A single layer has no `places`.
    """

    rows: NDArray[np.intp]
    scores: NDArray[np.integer]
    places: NDArray[np.intp] | None


class Importance(NamedTuple):
    """For each unit, what would happen if it stuck in its usual state: the accuracy lost, and the rise in log loss."""

    accuracy: NDArray[np.float64]
    loss: NDArray[np.float64]


class Activity:
    """A model at work on some rows. `fired` has one row for each unit, and `scores` one for each row of `ports`.

    `unmeasured` holds the units whose effect is not followed, because the later layers are too large.
    """

    def __init__(self, model: Model, ports: Ports) -> None:
        self.model, self.links = model, unit_links(model)
        self.fired = np.ascontiguousarray(fire(model, ports).T)
        self.scores = np.ascontiguousarray(scores(model, ports), np.int64)
        self.answers = self.scores.argmax(axis=1)
        self._biases = np.array([output.bias for output in model.outputs])
        self.rates = self.fired.mean(axis=1)
        self._pairs = [np.array(output.pairs, np.intp).reshape(-1, 2) for output in model.outputs]
        self._ports, self._readers, self._layers = ports, reader_counts(model), model.unit_layers
        too_large = tracing_work(model) > MOST_TRACING_WORK
        self.unmeasured = {unit for unit, readers in enumerate(self._readers) if readers and too_large}
        self._score = scorer(model)
        self._update_after = cache(
            lambda layer: updater(model, [unit for unit, own in enumerate(self._layers) if own > layer])
        )

    def votes(self, unit: int) -> NDArray[np.int64]:
        """What a unit of a single layer adds to each class when it fires."""
        votes = np.zeros(len(self.model.outputs), np.int64)
        for link in self.links[unit]:
            votes[link.output] += link.weight
        return votes

    def _first_agreement(self, output: int, fired: Flags) -> tuple[NDArray[np.intp], NDArray[np.int8]]:
        """For each row, the place of the first pair that agrees, or the number of pairs; and its verdict."""
        first, second = (fired[units].view(np.int8) for units in self._pairs[output].T)
        verdicts = np.vstack([first + second - 1, np.zeros((1, fired.shape[1]), np.int8)])
        agrees = verdicts != 0
        agrees[-1] = True
        places = agrees.argmax(axis=0)
        return places, verdicts[places, np.arange(len(places))]

    def _places(self, fired: Flags) -> NDArray[np.intp]:
        return np.stack([self._first_agreement(output, fired)[0] for output in range(len(self._pairs))])

    @cached_property
    def deciders(self) -> NDArray[np.intp]:
        """In a cascade or a tree, the place of the pair that decides each row: (classes, rows)."""
        return self._places(self.fired)

    @cached_property
    def _every_row(self) -> Scored:
        places = None if self.model.arch == "single" else self.deciders
        return Scored(np.arange(len(self.scores)), np.ascontiguousarray(self.scores.T), places)

    def closest_call(self, among: Flags) -> int:
        """Of the marked rows, the one whose best score is least ahead of the next.

        The scores of a cascade or a tree take so few values that most rows tie. Of those, this is the one for which
        the two classes consult the most pairs.
        """
        leaders = np.argsort(-self.scores, axis=1, kind="stable")[:, :2]
        keys = [np.ptp(np.take_along_axis(self.scores, leaders, axis=1), axis=1), ~among]
        if self.model.arch != "single":
            keys.insert(0, -np.take_along_axis(self.deciders.T, leaders, axis=1).sum(axis=1))
        return int(np.lexsort(keys)[0])

    def flipped(self, unit: int, marked: Flags) -> Scored:
        """The rows whose scores may change if one unit does the opposite on the marked rows, and their new scores."""
        paired, before = self.model.arch != "single", self._every_row
        rows = np.flatnonzero(marked & (unit not in self.unmeasured))
        if self._readers[unit] and len(rows):
            outputs = self.fired.take(rows, axis=1).view(np.uint8)
            outputs[unit] ^= 1
            self._update_after(self._layers[unit])(self._ports[rows], outputs)
            return Scored(rows, self._score(outputs), self._places(outputs.view(np.bool_)) if paired else None)
        if not paired:
            change = self.votes(unit)[:, None] * np.where(self.fired[unit, rows], -1, 1)
            return Scored(rows, before.scores.take(rows, axis=1) + change, None)
        consulted = np.zeros(len(rows), np.bool_)
        for link in self.links[unit]:
            consulted |= self.deciders[link.output, rows] >= link.place
        rows = rows[consulted]
        totals, places, fired = before.scores[:, rows], self.deciders[:, rows], self.fired.take(rows, axis=1)
        fired[unit] ^= True
        for output in {link.output for link in self.links[unit]}:
            places[output], totals[output] = self._first_agreement(output, fired)
            totals[output] += self._biases[output]
        return Scored(rows, totals, places)

    def _logits(self, targets: NDArray[np.intp]) -> Callable[[Scored], NDArray[np.floating]]:
        """A function from scores to logits (classes, rows), fitted to these rows. `targets` index the classes.

        A single layer's logits are its scores times the scale that suits the rows best. In a cascade or a tree, each
        verdict of each pair is a leaf, as in a decision list. A class's logit is then the log of its prior, plus the
        log of how much likelier the leaf is for the class's own rows than for the others.
        """
        classes, every = len(self._biases), self._every_row
        if self.model.arch == "single":
            rows = Dataset(self.model.encoder.fields, self._ports, self.model.classes, targets)
            scale = best_scale(self.scores - tie_breaks(classes), rows)
            return lambda scored: np.multiply(scored.scores, scale, dtype=np.float32)
        count = 2 * max(map(len, self._pairs)) + 2

        def leaves(scored: Scored) -> NDArray[np.intp]:
            assert scored.places is not None
            return count * np.arange(classes)[:, None] + 2 * scored.places + (scored.scores > self._biases[:, None])

        own = targets == np.arange(classes)[:, None]
        inside, outside = (np.bincount(leaves(every)[side], minlength=classes * count) + 0.5 for side in (own, ~own))
        logits = np.log(inside / outside * np.repeat((~own).sum(axis=1) + 1, count))
        return lambda scored: logits[leaves(scored)]

    def importance(self, targets: NDArray[np.intp]) -> Importance:
        """A row whose label the model lacks is always wrong, and counts in the loss as if it had the model's answer."""
        known = np.where(targets < len(self._biases), targets, self.answers)
        logits_of = self._logits(known)

        def losses(scored: Scored) -> NDArray[np.floating]:
            logits = logits_of(scored)
            logits -= logits.max(axis=0)
            return np.log(np.exp(logits).sum(axis=0)) - logits[known[scored.rows], np.arange(len(scored.rows))]

        loss, right, changes = losses(self._every_row), self.answers == targets, np.zeros((2, len(self.fired)))
        for unit, fired in enumerate(self.fired):
            stuck = self.flipped(unit, fired != (self.rates[unit] > 0.5))
            lost = right[stuck.rows].sum() - np.count_nonzero(stuck.scores.argmax(axis=0) == targets[stuck.rows])
            changes[:, unit] = lost, (losses(stuck) - loss[stuck.rows]).sum(dtype=np.float64)
        return Importance(*changes / len(targets))

    def growth(self, targets: NDArray[np.intp]) -> list[tuple[int, float]]:
        """The number of units and the accuracy, as each class's first units join, then its second, and so on.

        A voter that has not joined casts its average vote, and a pair that has not joined never agrees. Units that
        only feed other units are there from the start, and are not counted.
        """
        joining = defaultdict(list)
        for unit, links in enumerate(self.links):
            if links:
                joining[min(link.place for link in links)].append(unit)
        biases = self._biases
        if self.model.arch != "single":
            depth = max(map(len, self._pairs))
            places, verdicts = self.deciders.T, self.scores - biases
            counts = np.cumsum([0, *(len(joining[place]) for place in range(depth))])
            return [
                (int(counts[k]), float(np.mean((biases + verdicts * (places < k)).argmax(axis=1) == targets)))
                for k in _checkpoints(depth)
            ]
        order = [unit for place in sorted(joining) for unit in joining[place]]
        votes = np.array([self.votes(unit) for unit in order], np.float64).reshape(len(order), len(biases))
        totals, done, curve = np.tile(biases.astype(np.float64), (len(targets), 1)), 0, []
        for count in _checkpoints(len(order)):
            totals += self.fired[order[done:count]].T @ votes[done:count]
            average = self.rates[order[count:]] @ votes[count:]
            curve.append((count, float(np.mean((totals + average).argmax(axis=1) == targets))))
            done = count
        return curve


def _checkpoints(last: int) -> list[int]:
    """From 0 to `last`, closest together at the start, where a curve is steep."""
    return sorted({round(last * share**1.5) for share in np.linspace(0, 1, _CURVE_POINTS)})


class Decision(NamedTuple):
    """Why one row got its answer.

    Attributes:
        ranking: The classes, best first.
        leads: In a single layer, what each unit adds to the answer's lead over the runner-up when it fires, the
            largest in size first. A unit that adds nothing is left out.
        pairs: In a cascade or a tree, the place of each class's deciding pair, or None if none agrees.
        decisive: The units that would each change the answer alone.
        unmeasured: The units of which that is not known.
    """

    fired: list[bool]
    scores: list[int]
    ranking: list[int]
    leads: dict[int, int]
    pairs: list[int | None]
    decisive: set[int]
    unmeasured: set[int]


def decide(model: Model, row: Ports) -> Decision:
    """Explain one row of port integers."""
    activity = Activity(model, row[None])
    fired, totals = activity.fired[:, 0].tolist(), activity.scores[0].tolist()
    ranking = sorted(range(len(totals)), key=lambda output: -totals[output])
    flips = {u: activity.flipped(u, np.ones(1, np.bool_)) for u, unit in enumerate(model.units) if unit.inputs}
    decisive = {unit for unit, flip in flips.items() if (flip.scores.argmax(axis=0) != ranking[0]).any()}
    adds = [int(np.subtract(*activity.votes(unit)[ranking[:2]])) for unit in range(len(fired))]
    order = sorted(range(len(adds)), key=lambda unit: -abs(adds[unit]))
    leads = {unit: adds[unit] for unit in order if adds[unit]}
    pairs = [
        int(places[0]) if places[0] < len(output.pairs) else None
        for places, output in zip(activity.deciders, model.outputs, strict=True)
    ]
    return Decision(fired, totals, ranking, leads, pairs, decisive, activity.unmeasured)
