"""The one figure style. Figures are built without pyplot, so no global state is touched."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MODEL, DATA, BASELINE = COLOURS[:3]
GUIDE = "#777777"


@contextmanager
def style() -> Iterator[None]:
    """Apply the style to the figures that are drawn and saved inside the block."""
    with mpl.rc_context(
        {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 10,
            "font.size": 9,
            "legend.frameon": False,
            "savefig.dpi": 130,
        }
    ):
        yield


def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.8, 3.4), **options: Any
) -> tuple[Figure, list[Any]]:
    """Return a figure and its axes, row by row. `size` is one panel's, in inches."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def literal(text: object) -> str:
    """Escape a user's text for a title, label or legend, so that it is drawn as it was typed."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped  # a legend hides "_name"
