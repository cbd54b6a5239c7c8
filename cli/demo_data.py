"""The demo's table: Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian, from scikit-learn."""

import re
from pathlib import Path

import numpy as np

from ..construct.support.files import OutputKind, guard_outputs, write_files
from ..hdl.exporting.folder import export_paths
from ..hdl.options import HardwareOptions


def write_demo_tables(folder: Path) -> tuple[Path, Path]:
    """Write train.csv, and every fourth row as test.csv. A folder that holds someone's own work is refused."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    header = ",".join([*(name.replace(" ", "_") for name in data.feature_names), "diagnosis"])
    labels = data.target_names[data.target]
    rows = np.array([",".join([*map(str, row), label]) for row, label in zip(data.data.tolist(), labels, strict=True)])
    tested = np.arange(len(rows)) % 4 == 3
    train, test = folder / "train.csv", folder / "test.csv"
    tables = {
        path: "\n".join([header, *part, ""]).encode() for path, part in ((train, rows[~tested]), (test, rows[tested]))
    }
    guard_outputs(tables, OutputKind("the demo's", tuple(re.escape(content) + rb"\Z" for content in tables.values())))
    results = [folder / "model.json", *export_paths(folder, HardwareOptions().name)]
    if not any(path.exists() for path in tables):  # so a model or an export here is someone's own
        guard_outputs(results, OutputKind("the demo's", marks=()))
    write_files(tables)
    return train, test
