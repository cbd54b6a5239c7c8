"""Taking a model in either form that users hold one."""

from typing import Any

from ..support.errors import InputError
from . import Model


def as_model(model: Any) -> Model:
    """A `Model` as it is, or that of a fitted `PopgateClassifier`. It does not import scikit-learn."""
    found = getattr(model, "model_", model)
    if isinstance(found, Model):
        return found
    if any(kind.__name__ == "PopgateClassifier" for kind in type(model).__mro__):
        raise InputError("this PopgateClassifier has no model yet; call fit first")
    raise InputError(
        f"expected a Model or a fitted PopgateClassifier, not {type(model).__name__}; load_model reads a model file"
    )
