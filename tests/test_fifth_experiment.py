"""An experiment is one new folder. This is the example in docs/architecture.md."""

import re
import sys

import pytest

import qexp
from qexp import experiments
from tests.paths import ROOT


def test_a_toy_experiment_needs_no_edit_elsewhere(tmp_path, monkeypatch, cli, request):
    folder = tmp_path / "more/coin"
    folder.mkdir(parents=True)
    (folder / "__init__.py").touch()
    manual = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    for text, name in re.findall(r"```\w+\n(# qexp/experiments/coin/(\S+)\n.*?)```", manual, re.S):
        (folder / name).write_text(text)
    monkeypatch.setattr(experiments, "__path__", [*experiments.__path__, str(folder.parent)])
    request.addfinalizer(lambda: [sys.modules.pop(m) for m in list(sys.modules) if ".coin" in m])

    assert cli("init", "coin").status == 0
    assert cli("run", "coin.yaml").status == 0
    assert qexp.load("results/coin").metrics["heads"] == pytest.approx(0.25)
    assert (tmp_path / "results/coin/figures/heads.png").exists()
    noisy = qexp.evaluate("results/coin", {"backend.device": "fake_vigo"}, plots=False)
    assert 0.25 < noisy.metrics["heads"] < 0.3
    assert '"coin"' in cli("schema").out
