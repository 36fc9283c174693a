from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qexp.data import labelled
from qexp.data.labelled import Reduction
from qexp.errors import InputError

ROWS = [f"{n * 1.5},{n * n},{'ab'[n % 2]}" for n in range(12)]


def load(rows=ROWS, header="x,z,kind", target="kind", **options):
    Path("t.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return labelled.load(Path("t.csv"), target, **options)


def test_a_bundled_set_equals_scikit_learns():
    data, wine = labelled.load("wine"), load_wine()
    np.testing.assert_array_equal(data.x, wine.data)
    np.testing.assert_array_equal(data.y, wine.target)


@pytest.mark.parametrize(
    ("labels", "classes", "y"),
    [
        (["Yes", "no", "yes", "Yes", "No", "no"], ("no", "Yes"), [1, 0, 1, 1, 0, 0]),
        (["10", "2", "2.0", "10", "2", "-1"], ("-1", "2", "10"), [2, 1, 1, 2, 1, 0]),
        (["AA", "Aa", "aa", "AA", "Aa", "aa"], ("AA", "Aa", "aa"), [0, 1, 2, 0, 1, 2]),
        (["none", "-", "none", "-", "none", "-"], ("-", "none"), [1, 0, 1, 0, 1, 0]),
    ],
)
def test_labels(labels, classes, y):
    data = load([f"{n}.5,1,{label}" for n, label in enumerate(labels * 2)])
    assert (data.classes, data.y.tolist()) == (classes, y * 2)
    assert bool(data.notes) == (len(set(labels)) > len(classes))


@pytest.mark.parametrize(("name", "cell"), [("", "r{}"), ("ID", "7{}"), ("Passenger", "{}")])
def test_row_numbers_are_no_feature_unless_asked_for(name, cell):
    rows = [f"{cell.format(n)},{row}" for n, row in enumerate(ROWS, 1)]
    data = load(rows, f"{name},x,z,kind")
    assert data.features == ("x", "z")
    assert "only identifies rows" in data.notes[0]
    if name:
        assert load(rows, f"{name},x,z,kind", features=["z", name]).features == ("z", name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "kinds"}, "no column 'kinds'. Did you mean 'kind'"),
        ({"target": None}, "set data.target"),
        ({"rows": [*ROWS, "tall,1,a"]}, "line 14, column 'x': 'tall' is not a number"),
        ({"rows": [*ROWS, "1,,a"]}, "line 14, column 'z': the cell is empty"),
        ({"rows": [*ROWS, "1,2,"]}, "line 14, column 'kind': the cell is empty"),
        ({"rows": [*ROWS, "1,2,NA"]}, "line 14, column 'kind': 'NA' marks a missing label"),
        ({"rows": [*ROWS, "1,1e200,a"]}, "line 14, column 'z': '1e200' is over the limit"),
        ({"rows": [*ROWS, "Total,1,a"], "ignore": ["x"]}, "line 14, .* marks a summary"),
        ({"rows": ROWS[::2] * 2}, "line 2, column 'kind': 'a' is in every row.*single class"),
        ({"rows": ROWS[:3]}, "too few rows: 3, ending on line 4. Learning 'kind'"),
        ({"target": "x", "classify": False}, "line 2, column 'kind': .* data.ignore"),
        ({"rows": [f"{n}.5,2,{n}" for n in range(60)]}, "60 different labels.*regression"),
        ({"header": "x,x,kind"}, "both called 'x'"),
        ({"header": "x,,kind"}, "column 2: .* no name"),
        ({"features": ["x", "kind"]}, "also a feature"),
        ({"ignore": ["x", "z"]}, "no feature column"),
    ],
)
def test_faults_name_the_column_and_the_row(options, message):
    with pytest.raises(InputError, match=message):
        load(**options)


def test_a_class_too_small_to_train_on_is_named():
    with pytest.raises(InputError, match="line 14, column 'kind': too few rows of class 'c'"):
        labelled.split(load([*ROWS, "1,2,c"]), 0.25, np.random.default_rng(0))


@pytest.mark.parametrize("count", [None, 60])
def test_the_split_loses_no_row_and_keeps_classes_in_proportion(count):
    data = labelled.load("wine")
    train, test = labelled.split(data, 0.25, np.random.default_rng(0), count)
    assert len({*train.lines, *test.lines}) == len(train) + len(test) == (count or 178)
    assert len(test) == round(0.25 * (count or 178))
    np.testing.assert_array_equal(test.x, data.x[test.lines - 1])
    np.testing.assert_allclose(np.bincount(test.y), np.bincount(data.y) * len(test) / 178, atol=1)


def test_reduction_equals_scikit_learns_pipeline_and_survives_saving():
    x = np.column_stack([load_wine().data, np.full(178, 0.1)])
    expected = make_pipeline(StandardScaler(), PCA(4)).fit(x[:100]).transform(x[100:])
    np.savez("model.npz", **Reduction.fit(x[:100], 4).arrays())
    with np.load("model.npz", allow_pickle=False) as model:
        np.testing.assert_allclose(Reduction.of(model)(x[100:]), expected, atol=1e-9)


def test_new_rows_are_matched_by_name():
    Path("new.csv").write_text("note;Z;X\nhello;2;0,5\n", encoding="utf-8")
    assert labelled.read_rows(Path("new.csv"), ["x", "z"])[1].tolist() == [[0.5, 2]]
