"""Folding a network's scales, biases, batch normalisations and activations into integer thresholds.

No threshold comes from a formula, which would round differently from the source at a tie. The steps after a matrix
product are monotonic in each unit's integer sum, so bisection with the source's own nodes finds where they switch.

That is exact if floating point adds up the product without rounding. If it does not, as with weights of ±0.1, the
source's answer near a threshold depends on the order in which its runtime adds.
"""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from ..model import MAX_WHOLE_FIELD_WIDTH, Bit, Calibration, Encoder, Field, Model
from ..support.arrays import Float64s, Indices, Integers, Ports
from ..support.errors import InputError
from ..support.wording import log, plural
from .arrays import Layer, Scores, layered_model
from .graph import Graph, Stage
from .nodes import AFFINE, Link, mention, refusal
from .ranking import Ranking, integer_scores, rank
from .staircase import Staircase, find_staircase
from .sums import Sums, Values, integer_sums

_LARGEST_VOTE = 127  # in the last layer, as a multiple of a class's smallest weight
_LINEARITY_PROBES = 257  # values of a whole field, evenly spread, at which its scaling is checked
_LINEARITY_ERROR = 8  # machine epsilons of its largest value, by which a scaled field may leave a straight line
_SOFTMAX_RESOLUTION = 4  # machine epsilons; a softmax may round logits that are closer to the same output
_LOGIT_ERROR = 1e-4  # by which a calibration may miss the source's logits; a probability then misses by half that
_ONE_ANSWER = "the network gives one answer over the whole range of these columns; check --scale and --field"
_ADVICE = "give --allow-rounding to use exact arithmetic and see how many rows agree"


def field_values(fields: Sequence[Field], ports: Ports) -> Float64s:
    """The numbers that port integers stand for."""
    signs = np.array([field.kind == "sign" for field in fields])
    return np.where(signs, 2.0 * ports - 1, ports * np.array([2.0**-field.fraction_bits for field in fields]))


def reads_whole_fields(graph: Graph) -> bool:
    """Whether nothing binarises the inputs before the first matrix product."""
    return all(step.node.op_type in AFFINE for step in graph.stages[0].steps)


class _Folder:
    """Folds one graph, a stage at a time."""

    def __init__(self, graph: Graph, allow_rounding: bool) -> None:
        self.graph, self.allow_rounding = graph, allow_rounding
        self.notices: list[str] = []

    def _not_binary(self, stage: Stage) -> InputError:
        if activations := [step for step in stage.steps if step.node.op_type not in AFFINE]:
            return refusal(activations[-1].node, "it gives more than two values, and activations must be binary")
        reader = self.graph.stages[self.graph.stages.index(stage) + 1].dense
        assert reader is not None
        return refusal(reader.node, "its inputs are not binary; only the first layer may read other numbers")

    def _signals(self, stage: Stage, staircase: Staircase, places: Indices) -> tuple[Indices, Integers, Values]:
        """As `Staircase.signals`. Hidden units need weights of one size, and the classes' votes do not."""
        owners, edges, values = staircase.signals(places, equal=stage is not self.graph.stages[-2])
        if doubled := len(owners) - len(np.unique(owners)):
            node = next(step.node for step in reversed(stage.steps) if step.node.op_type not in AFFINE)
            self.notices.append(
                f"To match {mention(node)}, which can give a third value such as Sign's 0, the model has two copies "
                f"of {doubled:,} of its outputs. An activation that gives +1 at 0 would be smaller."
            )
        return owners, edges, values

    def encoder(self, fields: Sequence[Field], scale: float) -> tuple[Encoder, Values]:
        """The first stage as cuts, or as whole fields if it only scales."""
        stage = self.graph.stages[0]
        elementwise, places = self.graph.elementwise(stage)
        low, high = np.array([field.low for field in fields]), np.array([field.high for field in fields])

        def function(ports: Integers) -> Float64s:
            return elementwise(field_values(fields, ports) * scale)

        if reads_whole_fields(self.graph) and any(field.width > 1 for field in fields):
            bits = tuple(Bit(index, "analogue", 0) for index in range(len(fields)))
            return Encoder(tuple(fields), bits), self._whole_fields(function, fields, places)
        if (staircase := find_staircase(function, low, high)) is None:
            raise self._not_binary(stage)
        owners, edges, values = self._signals(stage, staircase, places)
        bits = tuple(Bit(field, ">=", edge) for field, edge in zip(owners.tolist(), edges.tolist(), strict=True))
        return Encoder(tuple(fields), bits), values

    def _whole_fields(
        self, function: Callable[[Integers], Float64s], fields: Sequence[Field], places: Indices
    ) -> Values:
        dense = self.graph.stages[1].dense
        assert dense is not None
        if wide := [field for field in fields if field.width > MAX_WHOLE_FIELD_WIDTH]:
            limit = f"it can add fields of at most {MAX_WHOLE_FIELD_WIDTH} bits"
            raise refusal(dense.node, f"{limit}, and {wide[0].name!r} has {wide[0].width}")
        ends = [field.low for field in fields], [field.high for field in fields]
        ports = np.rint(np.linspace(*ends, _LINEARITY_PROBES)).astype(np.int64)
        found = function(ports)
        steps = (found[-1] - found[0]) / (ports[-1] - ports[0])
        at_zero = found[0] - steps * ports[0]
        errors = np.abs(found - (steps * ports + at_zero))
        if (errors > _LINEARITY_ERROR * self.graph.epsilon(dense) * np.abs(found).max(axis=0)).any():
            raise refusal(dense.node, "its inputs are not in proportion to the columns; check --scale and --field")
        return Values(at_zero[np.argsort(places)], places, steps, fields, not errors.any())

    def _check_rounding(self, dense: Link, sums: Sums, doubts: str | None) -> None:
        """`doubts` says what rounding is likely to decide, if anything."""
        if doubts and not self.allow_rounding:
            raise refusal(
                dense.node, f"floating point rounds its sums, and the order of addition decides {doubts}; {_ADVICE}"
            )
        if sums.errors.any():
            self.notices.append(
                f"Floating point rounds the sums of {mention(dense.node)}, and the model adds exactly. "
                + (f"Rounding decides {doubts}." if doubts else "Only an unusually large rounding error would matter.")
            )

    def hidden_layer(self, stage: Stage, values: Values) -> tuple[Layer, Values]:
        """A stage as threshold units, each of which fires when the source's activation is at its higher level."""
        assert stage.dense is not None
        sums = integer_sums(self.graph, stage.dense, values, largest_weight=1)
        function, places = self.graph.elementwise(stage)
        first = np.zeros_like(sums.last)
        if (staircase := find_staircase(lambda positions: function(sums.at(positions)), first, sums.last)) is None:
            raise self._not_binary(stage)
        critical = sums.at(np.vstack([first, np.maximum(staircase.edges - 1, 0), staircase.edges, sums.last]))
        doubtful = int((function(critical - sums.errors) != function(critical + sums.errors)).any(axis=0).sum())
        self._check_rounding(stage.dense, sums, f"a tie in {plural(doubtful, 'unit')}" if doubtful else None)

        owners, edges, outputs = self._signals(stage, staircase, places)
        thresholds, rising = sums.lowest[owners] + sums.stride * edges, outputs.steps > 0
        weights = sums.weights[owners] * np.where(rising, 1, -1)[:, None]
        thresholds = np.where(rising, thresholds, sums.stride - thresholds)
        return Layer(weights, thresholds.tolist()), outputs._replace(steps=np.abs(outputs.steps))

    def last_layer(self, stage: Stage, values: Values) -> tuple[Scores, Calibration | None]:
        """The last stage as whole scores, and its softmax, if it has one."""
        assert stage.dense is not None
        if values.fields:
            raise refusal(stage.dense.node, "classes cannot add up whole fields directly; a hidden layer is needed")
        sums = integer_sums(self.graph, stage.dense, values, _LARGEST_VOTE)
        function, places = self.graph.elementwise(stage)
        ends = function(sums.at(np.stack([np.zeros_like(sums.last), sums.last])))
        directions = np.sign(ends[1] - ends[0]).astype(np.int64)
        counts = np.minimum(np.arange(sums.last.max() + 1)[:, None], sums.last)
        totals = sums.at(np.where(directions < 0, sums.last - counts, counts))
        # The lowest, the exact and the highest output that rounding allows, with shape (3, counts, classes).
        by_class = np.argsort(places)
        outputs = np.sort([function(totals + side * sums.errors) for side in (-1, 0, 1)], axis=0)[..., by_class]
        weights, lasts = (sums.weights * directions[:, None])[by_class], (sums.last * abs(directions))[by_class]
        if len(weights) == 1:
            # Only the side of the cut counts, and onnxruntime's Sigmoid is not monotonic near its ends.
            outputs = np.dstack([np.zeros_like(outputs), np.sign(outputs - self.graph.single_output_cut)])
            weights, lasts = np.vstack([np.zeros_like(weights), weights]), np.append(0, lasts)

        exact = [outputs[1, : last + 1, index] for index, last in enumerate(lasts)]
        ranking = rank(exact)
        if (ranking.classes[-len(exact[ranking.classes[-1]]) :] == ranking.classes[-1]).all():
            raise InputError(_ONE_ANSWER)
        self._check_close_calls(stage.dense, sums, ranking, outputs[:, ranking.counts, ranking.classes])
        if (found := integer_scores(ranking)) is None:
            node = (stage.steps or [stage.dense])[-1].node
            raise refusal(node, "no whole-number votes rank the classes as its outputs do, ties included")
        slopes, biases = found
        votes = slopes[:, None] * weights
        return Scores(votes, biases - np.minimum(votes, 0).sum(axis=1)), self._calibration(exact, slopes, biases)

    @property
    def _softmax(self) -> Link | None:
        return next((step for step in self.graph.ending if step.node.op_type != "ArgMax"), None)

    def _check_close_calls(self, dense: Link, sums: Sums, ranking: Ranking, outputs: Float64s) -> None:
        """Find neighbours in the ranking that rounding could swap. `outputs` has shape (3, places in the ranking)."""
        lowest, exact, highest = outputs
        later_wins, earlier_wins = np.diff(ranking.classes) > 0, np.diff(ranking.classes) < 0
        swapped = (later_wins & (highest[:-1] >= lowest[1:])) | (earlier_wins & (highest[:-1] > lowest[1:]))
        self._check_rounding(dense, sums, "ties between classes" if swapped.any() else None)
        if self._softmax and not self.allow_rounding:
            merged = later_wins & (np.diff(exact) < _SOFTMAX_RESOLUTION * self.graph.epsilon(self._softmax))
            if merged.any():
                raise refusal(self._softmax.node, f"it may round two classes' different scores to a tie; {_ADVICE}")

    def _calibration(self, logits: Sequence[Float64s], slopes: Integers, biases: Integers) -> Calibration | None:
        """The one scale, and the offsets, that turn the integer scores into the logits of the source's softmax."""
        scores = [slope * np.arange(len(own)) + bias for own, slope, bias in zip(logits, slopes, biases, strict=True)]
        if not (self._softmax and (span := sum(map(np.ptp, scores)))):
            return None
        scale = sum(map(np.ptp, logits)) / span
        offsets = [own - scale * score for own, score in zip(logits, scores, strict=True)]
        kinds = [step.node.op_type for step in self.graph.ending if step.node.op_type != "ArgMax"]
        if max(map(np.ptp, offsets)) > _LOGIT_ERROR or "Softmax" in kinds[:-1]:
            self.notices.append(
                f"The model gives no probabilities, since no one scale turns its scores into those of "
                f"{mention(self._softmax.node)}. popgate.construct.calibrate fits some to labelled rows."
            )
            return None
        return Calibration(scale, tuple(map(np.mean, offsets)))


def fold(
    graph: Graph,
    fields: Sequence[Field],
    *,
    scale: float,
    classes: Sequence[str] | None,
    label: str,
    allow_rounding: bool,
) -> Model:
    """The model that answers as the graph does when its inputs are the fields' values times `scale`."""
    folder, layers = _Folder(graph, allow_rounding), []
    encoder, values = folder.encoder(fields, scale)
    for stage in graph.stages[1:-1]:
        layer, values = folder.hidden_layer(stage, values)
        layers.append(layer)
    scores, calibration = folder.last_layer(graph.stages[-1], values)
    model = layered_model(encoder, layers, scores, classes, label).trimmed()
    if not (model.encoder.bits and model.units):
        raise InputError(_ONE_ANSWER)
    for notice in folder.notices:
        log.warning("%s", notice)
    return replace(model, calibration=calibration)
