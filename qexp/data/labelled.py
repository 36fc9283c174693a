"""Rows of features with a label or a value each: loading, splitting and reducing them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Array, Arrays, Floats, Ints
from qexp.data.numerals import is_number
from qexp.data.tables import Table, read_table, spelling
from qexp.errors import InputError

MIN_ROWS = 8
MAX_CLASSES = 50
MAX_MAGNITUDE = 1e100
"""Squares of larger values, summed, could overflow."""

_NO_LABEL = ("", "na", "n/a", "#n/a", "nan", "null", "?")
_TOTALS = ("total", "totals", "grandtotal", "sum", "average", "mean")
_ROW_NAMES = ("", "id", "index", "unnamed:0")


@dataclass(frozen=True)
class Labelled:
    """Features and what is to be predicted from them."""

    origin: str
    """The file's path, or the set's name."""
    features: tuple[str, ...]
    target: str
    x: Floats
    """Shape (rows, features)."""
    y: Array
    """Positions in `classes` or, where there are none, the target's values."""
    classes: tuple[str, ...]
    lines: Ints
    """Each row's line in its file, or its number from 1 in a built-in set."""
    notes: tuple[str, ...] = ()
    """Sentences for the user on how the table was read."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> "Labelled":
        """Return some of the rows."""
        return replace(self, x=self.x[rows], y=self.y[rows], lines=self.lines[rows])


class Split(NamedTuple):
    """Rows to fit on, and rows held out to score on."""

    train: Labelled
    test: Labelled


class Reduction(NamedTuple):
    """The map x -> ((x - centre) * gain) @ axes. With no `axes`, the product is left out."""

    centre: Floats
    gain: Floats
    axes: Floats

    @classmethod
    def fit(cls, x: Floats, most: int, standardise: bool = True) -> "Reduction":
        """Standardise columns and, if there are more than `most`, keep that many components.

        Give it the training rows only. A column that is constant in them is mapped to zero.
        """
        centre, gain, axes = np.zeros(x.shape[1]), np.ones(x.shape[1]), np.empty((0, 0))
        if standardise:
            varies = np.ptp(x, axis=0) > 0
            centre, gain = x.mean(axis=0), varies / np.where(varies, x.std(axis=0), 1)
        if x.shape[1] > most:
            from sklearn.decomposition import PCA

            solver = "covariance_eigh" if len(x) > x.shape[1] else "full"
            pca = PCA(min(most, len(x)), svd_solver=solver).fit((x - centre) * gain)
            centre, axes = x.mean(axis=0), pca.components_.T
        return cls(centre, gain, axes)

    @classmethod
    def of(cls, model: Arrays) -> "Reduction":
        """Take back what `arrays` put in a model."""
        return cls(*(model[f"reduction_{name}"] for name in cls._fields))

    def arrays(self) -> Arrays:
        """Return the map as entries for a saved model."""
        return {f"reduction_{name}": array for name, array in self._asdict().items()}

    def __call__(self, x: Floats) -> Floats:
        scaled = (x - self.centre) * self.gain
        return scaled @ self.axes if self.axes.size else scaled


def load(
    source: str | Path,
    target: str | None = None,
    *,
    classify: bool = True,
    features: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
) -> Labelled:
    """Read a table, or scikit-learn's iris, wine, breast_cancer, digits or diabetes.

    `features` defaults to every column but the target, those in `ignore`, and row numbers.
    """
    if isinstance(source, Path):
        table = read_table(source)
        if target is None:
            raise InputError(f"{source}: set data.target to the name of the column to predict.")
    else:
        table = _bundled(source)
    goal = table.column(target or "target")
    columns, notes = _feature_columns(table, goal, features, ignore)
    if len(table) < MIN_ROWS:
        raise InputError(
            f"{source} has too few rows: {len(table)}, ending on line {table.lines[-1]}. Learning "
            f"{table.header[goal]!r} and scoring on held-out rows takes at least {MIN_ROWS}."
        )
    _refuse_totals(table)
    x = _matrix(table, columns)
    y, classes, merged = (
        _labels(table, goal) if classify else (_matrix(table, [goal])[:, 0], (), [])
    )
    if np.ptp(y) == 0:
        kind = "a single class" if classify else "a single value"
        raise table.fault(0, goal, f"is in every row: there is nothing to learn from {kind}")
    names = tuple(table.header[column] for column in columns)
    return Labelled(
        str(source), names, table.header[goal], x, y, classes, table.lines, (*notes, *merged)
    )


def split(
    data: Labelled, test_fraction: float, rng: np.random.Generator, count: int | None = None
) -> Split:
    """Hold out a random share of the rows, or of `count` of them, with classes in proportion."""
    if count is not None and count > len(data):
        raise InputError(f"{data.origin} has {len(data)} rows, fewer than the {count} asked for.")
    order = rng.permutation(len(data))
    if data.classes:  # spread each class evenly, so that any stretch of `order` is stratified
        place = np.empty(len(data))
        for label in np.unique(data.y):
            members = np.flatnonzero(data.y[order] == label)
            place[members] = (np.arange(len(members)) + 0.5) / len(members)
        order = order[np.argsort(place, kind="stable")]
    order = order[:count]
    held = held_out_count(len(order), test_fraction)
    return checked(data.take(np.sort(order[held:])), data.take(np.sort(order[:held])))


def held_out_count(rows: int, test_fraction: float) -> int:
    """Return how many rows to hold out: two for a standard error, and leaving four to train on."""
    return min(max(2, round(test_fraction * rows)), rows - 4)


def checked(train: Labelled, test: Labelled) -> Split:
    """Return the split, if there is enough in its training rows to learn from."""
    for label, name in enumerate(train.classes):
        if (found := np.count_nonzero(train.y == label)) < 2:
            lines = [*train.lines[train.y == label], *test.lines[test.y == label]]
            place = f", line {min(lines)}" if lines else ""
            raise InputError(
                f"{train.origin}{place}, column {train.target!r}: too few rows of class {name!r}. "
                f"Training takes at least 2, and would get {found} of the {len(lines)} in use."
            )
    if not np.ptp(train.x, axis=0).any():
        raise InputError(f"{train.origin}: every feature is constant over the training rows.")
    return Split(train, test)


def read_rows(path: Path, features: Sequence[str]) -> tuple[Table, Floats]:
    """Read new rows to predict on: the table, and its `features`, found by name in any order."""
    table = read_table(path)
    return table, _matrix(table, [table.column(str(name)) for name in features])


def with_predictions(
    table: Table, features: Sequence[str], x: Floats, predicted: Array
) -> pd.DataFrame:
    """Return the rows that `read_rows` read, with a further column of predictions."""
    name = "prediction"
    while name in map(spelling, table.header):
        name += "2"
    result = pd.DataFrame(table.cells, columns=list(table.header))
    for position, column in enumerate(features):
        result.isetitem(table.column(column), x[:, position])  # as numbers, in one notation
    result[name] = predicted
    return result


def _bundled(name: str) -> Table:
    """Return one of scikit-learn's sets as a table, so that its columns are chosen alike."""
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(**({"scaled": False} if name == "diabetes" else {}))
    labels = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    rows = [[*map(repr, x), str(y)] for x, y in zip(bunch.data.tolist(), labels, strict=True)]
    header = (*map(str, bunch.feature_names), "target")
    return Table(Path(name), header, np.array(rows, object), np.arange(len(rows)) + 1, ",")


def _feature_columns(
    table: Table, goal: int, features: Sequence[str] | None, ignore: Sequence[str]
) -> tuple[list[int], list[str]]:
    skipped = {goal, *map(table.column, ignore)}
    notes = []
    if features is not None:
        columns = list(dict.fromkeys(map(table.column, features)))
        if goal in columns:
            raise InputError(f"{table.path}: the target {table.header[goal]!r} is also a feature.")
    else:
        columns = list(range(len(table.header)))
        # In a file sorted by class, a row number would give the answer away.
        for column in columns:
            if column not in skipped and len(columns) - len(skipped) > 1 and _is_id(table, column):
                skipped.add(column)
                name = repr(table.header[column]) if table.header[column] else column + 1
                notes.append(
                    f"Column {name} only identifies rows, so it is not a feature. "
                    "To use it, list it in data.features."
                )
    columns = [column for column in columns if column not in skipped]
    if not columns:
        raise InputError(f"{table.path} has no feature column beside {table.header[goal]!r}.")
    for column in columns:
        if not table.header[column]:
            raise table.fault(0, column, "is in a column with no name. Name it in the header")
        table.column(table.header[column])  # `predict` finds it by name, so that must be unique
    return columns, notes


def _is_id(table: Table, column: int) -> bool:
    name, cells = spelling(table.header[column]), table.cells[:, column]
    if name in _ROW_NAMES and (name or column == 0):
        return len(set(cells)) == len(cells)
    return cells[0] in ("0", "1") and all(c == str(n) for n, c in enumerate(cells, int(cells[0])))


def _refuse_totals(table: Table) -> None:
    """A spreadsheet's last row of sums would pass for one more observation."""
    cells = [spelling(cell).rstrip(":") for cell in table.cells[:, 0]]
    if cells[-1] in _TOTALS and cells.count(cells[-1]) == 1:
        raise table.fault(len(table) - 1, 0, "marks a summary of the other rows. Remove it")


def _matrix(table: Table, columns: Sequence[int]) -> Floats:
    x = np.empty((len(table), len(columns)))
    for position, column in enumerate(columns):
        cells = table.cells[:, column]
        if not any(map(is_number, cells)) and cells[0]:
            advice = "Code the column as numbers, or leave it out with data.ignore"
            raise table.fault(0, column, f"is not a number, nor is any other in it. {advice}")
        x[:, position] = values = table.numbers(column)
        if np.abs(values).max() > MAX_MAGNITUDE:
            row = int(np.argmax(np.abs(values)))
            raise table.fault(row, column, f"is over the limit of {MAX_MAGNITUDE:g}")
    return x


def _labels(table: Table, column: int) -> tuple[Ints, tuple[str, ...], list[str]]:
    """Return each row's class, the classes' names, and notes on spellings that were merged."""
    cells = table.cells[:, column].tolist()
    counts = Counter(cells)
    for cell in counts:
        if cell.lower() in _NO_LABEL:
            cause = "marks a missing label" if cell else "is empty"
            raise table.fault(cells.index(cell), column, f"{cause}. Fill it in, or remove the row")
    keys: Array
    if all(map(is_number, counts)):
        keys = table.numbers(column)
    else:  # Yes and yes are one class; codes such as A and a, or Aa and AA, are not
        keys = np.array([c.casefold() if c[2:] or c.lower() == "no" else c for c in cells], object)
    _, y = np.unique(keys, return_inverse=True)
    if y.max() >= MAX_CLASSES:
        raise InputError(
            f"{table.path}, column {table.header[column]!r}: {y.max() + 1} different labels, over "
            f"the limit of {MAX_CLASSES} classes. To predict a quantity, use kernel regression."
        )
    spellings: list[list[str]] = [[] for _ in range(y.max() + 1)]
    label = dict(zip(cells, y, strict=True))
    for cell, _count in counts.most_common():
        spellings[label[cell]].append(cell)
    notes = [
        f"The labels {' and '.join(map(repr, group))} were read as one class."
        for group in spellings
        if len(group) > 1
    ]
    return y, tuple(group[0] for group in spellings), notes
