"""Scoring scenarios against real days. The model and the baselines go through the same code."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.experiments.base import mean_with_error
from qexp.experiments.copula import cells, statistics
from qexp.experiments.copula.periods import Period

DRAWS, DRAW = 10, 2048
"""The KS test is the mean over this many samples of this size."""
SCENARIOS = 2**17
"""Scenarios behind every other metric, unless each costs a shot: then DRAWS * DRAW."""


class Likeness(NamedTuple):
    """How like a period's days some scenarios are: over all the assets, and for each pair."""

    metrics: dict[str, float]
    pairs: dict[str, Floats]


def likeness(period: Period, scenarios: Floats) -> Likeness:
    """Return the KS test of the worst pair, and KL(data || scenarios) averaged over the pairs."""
    draws = scenarios[: DRAWS * DRAW].reshape(DRAWS, DRAW, -1)
    rows = []
    for pair in statistics.pairs(scenarios.shape[1]):
        real = period.unit[:, pair]
        statistic, pvalue = np.transpose([statistics.ks_test(real, d[:, pair]) for d in draws])
        rows.append(
            mean_with_error("ks_statistic", statistic) | mean_with_error("ks_pvalue", pvalue)
        )
    observed, generated = map(cells.tables_of_points, (period.unit, scenarios))
    divergence = cells.divergence(observed, generated, len(scenarios))
    worst = max(rows, key=lambda row: row["ks_statistic"])
    metrics = {**worst, "kl_divergence": float(divergence.mean())}
    by_pair = {name: np.array([row[name] for row in rows]) for name in worst}
    return Likeness(metrics, by_pair | {"kl_divergence": divergence})


def dependence(values: Floats, unit: Floats) -> pd.DataFrame:
    """Return, for each pair, Kendall's tau of `values` and the tail dependence of `unit`."""
    rows = [
        (statistics.kendall_tau(values[:, pair]), *statistics.tail_dependence(unit[:, pair]))
        for pair in statistics.pairs(unit.shape[1])
    ]
    return pd.DataFrame(
        rows, columns=["kendall_tau", "lower_tail_dependence", "upper_tail_dependence"]
    )


def risk(losses: Floats, simulated: bool) -> dict[str, float]:
    """Return `var_99` and `es_99`; for scenarios, with errors from the spread over ten batches."""
    metrics = dict(zip(("var_99", "es_99"), statistics.tail_risk(losses), strict=True))
    if simulated:
        batches = np.transpose([statistics.tail_risk(b) for b in np.array_split(losses, DRAWS)])
        for name, values in zip(list(metrics), batches, strict=True):
            metrics[f"{name}_se"] = mean_with_error(name, values)[f"{name}_se"]
    return metrics


def backtest(losses: Floats, value_at_risk: float) -> tuple[dict[str, float], pd.DataFrame]:
    """Hold one value at risk against each held-out day's loss; return the metrics and the days.

    `var_loss` is the pinball loss (0.99 - [loss <= VaR]) (loss - VaR), least for the true quantile.
    """
    breach = losses > value_at_risk
    pinball = (breach - statistics.BREACH_RATE) * (losses - value_at_risk)
    metrics = {
        "var_breaches": int(breach.sum()),
        "breach_pvalue": statistics.kupiec_pvalue(int(breach.sum()), len(losses)),
        **mean_with_error("var_loss", pinball),
    }
    days = {"var_99": value_at_risk, "breach": breach.astype(int), "var_loss": pinball}
    return metrics, pd.DataFrame(days)
