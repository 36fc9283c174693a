"""Run each contender in its own process, one at a time; check the outputs; print Markdown."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.cases import CASES, Case
from benchmarks.training import CONFIGS

LIMIT = float(os.environ.get("BENCH_SECONDS", "60"))
"""Seconds that one contender gets for one case."""


def process(*arguments):
    """Return a Python process's seconds and output; None if it ran out of time."""
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    try:
        output = subprocess.check_output(command, timeout=LIMIT)
    except subprocess.TimeoutExpired:
        return None
    return time.perf_counter() - start, output


def seconds(value):
    scale, unit = (
        (1, "s") if value >= 0.9995 else (1e3, "ms") if value >= 0.9995e-3 else (1e6, "µs")
    )
    return f"{value * scale:.3g} {unit}"


def contest(name, case, scratch):
    """Yield a row for qexp, and one for each peer."""
    ours = None
    for who in ["qexp", *case.targets]:
        out = scratch / f"{'ours' if who == 'qexp' else 'theirs'}.npy"
        module = (
            ("benchmarks.one", name) if case.prepare else ("benchmarks.training", name.split()[-1])
        )
        found = process("-m", *module, who, out)
        if found is None:
            yield [name, who, f"no answer in {LIMIT:g} s", "", "", "", ""]
            continue
        times = {"warm": found[0]} | json.loads(found[1])
        first = seconds(times["first"]) if "first" in times else ""
        row = [name, who, seconds(times["warm"]), first, f"{times['peak']:,.0f} MB"]
        if who == "qexp":
            ours = times["warm"], np.load(out)
            yield [*row, "", ""]
            continue
        np.testing.assert_allclose(
            np.load(out).reshape(ours[1].shape), ours[1], 0, case.tolerance, err_msg=who
        )
        ratio, target = times["warm"] / ours[0], case.targets[who]
        verdict = f"{target:.3g}x {'met' if ratio >= target else 'MISSED'}"
        yield [
            *row,
            f"{ratio:,.{1 + (ratio < 3) - (ratio > 30)}f}x",
            verdict if case.prepare or times["warm"] > 30 else "none",
        ]


def start_up(scratch):
    """Yield rows for whole commands, each beside the least that it could take."""
    empty = "import typer; app = typer.Typer(); app.command()(lambda: 0); app(['--help'])"
    run = ["run", "configs/neuron_exact.yaml", "--no-plots", "--force", "--out", scratch / "run"]
    for name, arguments, floor, what, most in [
        ("--help", ["--help"], empty, "an empty Typer app", 1.3),
        ("neuron_exact", run, "import qiskit, numba, pandas", "three imports", 2),
    ]:
        pairs = [(process("-m", "qexp", *arguments)[0], process("-c", floor)[0]) for _ in range(9)]
        ours, theirs = map(median, zip(*pairs, strict=True))
        verdict = f"{1 / most:.2f}x {'met' if ours <= most * theirs else 'MISSED'}"
        yield [f"start-up: {name}", "qexp", seconds(ours), "", "", "", ""]
        yield [f"start-up: {name}", what, seconds(theirs), "", "", f"{theirs / ours:.2f}x", verdict]


def main(words):
    training = Case(None, {"Qulacs": 10, "PennyLane": 10}, 1e-6)
    cases = CASES | {f"training: {name}": training for name in CONFIGS} | {"start-up": None}
    print("| work | who | warm | first call | peak memory | ratio | target |\n" + "|---" * 7 + "|")
    CASES["gradient: copula, 6 qubits"].prepare(
        "qexp"
    )()  # fills Numba's cache, as a first run does
    with TemporaryDirectory() as folder:
        for name, case in cases.items():
            if not words or any(word in name for word in words):
                for row in contest(name, case, Path(folder)) if case else start_up(Path(folder)):
                    print(f"| {' | '.join(row)} |", flush=True)


main(sys.argv[1:])
