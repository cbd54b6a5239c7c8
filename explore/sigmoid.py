"""A network of one sigmoid hidden layer, trained as Kemp, MacAulay and Palcic (1997) train theirs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from ..construct.support.arrays import Float64s


@dataclass(frozen=True, eq=False)
class SigmoidNetwork:
    """Each layer has one column for each of its units, with the biases in the last row."""

    hidden: Float64s
    output: Float64s

    def activations(self, x: Float64s) -> tuple[Float64s, Float64s]:
        inner = expit(x @ self.hidden[:-1] + self.hidden[-1])
        return inner, expit(inner @ self.output[:-1] + self.output[-1])

    def scores(self, x: Float64s) -> Float64s:
        """Two classes have one output, and the second wins where that is above a half."""
        outputs = self.activations(x)[1]
        return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs

    def error(self, x: Float64s, wanted: Float64s) -> tuple[float, Float64s]:
        """Half the summed squared error, and its gradient over both layers by backpropagation."""
        inner, outputs = self.activations(x)
        miss = outputs - wanted
        late = miss * outputs * (1 - outputs)
        early = late @ self.output[:-1].T * inner * (1 - inner)
        gradient = np.concatenate([x.T @ early, early.sum(axis=0), inner.T @ late, late.sum(axis=0)], axis=None)
        return float(np.vdot(miss, miss)) / 2, gradient


def fit_sigmoid(
    x: Float64s, targets: NDArray[np.intp], classes: int, hidden: int, iterations: int, seed: int
) -> SigmoidNetwork:
    """Minimise squared error from small random weights by Polak-Ribière conjugate gradients.

    The optimiser starts afresh whenever its line search fails, for as long as that still lowers the error.
    """
    wanted = (targets[:, None] == np.arange(1 if classes == 2 else 0, classes)).astype(np.float64)
    split = (x.shape[1] + 1) * hidden

    def network(weights: Float64s) -> SigmoidNetwork:
        return SigmoidNetwork(weights[:split].reshape(-1, hidden), weights[split:].reshape(hidden + 1, -1))

    weights = np.random.default_rng(seed).uniform(-0.5, 0.5, split + (hidden + 1) * wanted.shape[1])
    weights[:split] /= max(1, np.sqrt(np.square(x).sum(axis=1).mean()) / 2)  # so that no unit starts saturated
    while iterations > 0:
        result = minimize(
            lambda w: network(w).error(x, wanted), weights, jac=True, method="CG", options={"maxiter": iterations}
        )
        weights, iterations = result.x, iterations - result.nit if result.nit > 1 else 0
    return network(weights)
