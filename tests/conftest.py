import json
import os
from dataclasses import dataclass

import pytest
import yaml
from hypothesis import settings

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Every test gets an empty working folder, and no IBM account."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("COLUMNS", "200")
    for name in [name for name in os.environ if name.startswith("QISKIT_IBM")]:
        monkeypatch.delenv(name)


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def cli():
    """Call the command line in this process. An unexpected exception fails the test."""
    from typer.testing import CliRunner

    from qexp.cli import app

    def call(*arguments):
        result = CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)
        return Finished(result.exit_code, result.stdout, result.stderr)

    return call


@pytest.fixture
def run(cli, tmp_path):
    """Run a config, given as a dict, into the folder `name`; return its metrics."""

    def call(config, name="out", plots=False):
        path = tmp_path / f"{name}.yaml"
        path.write_text(yaml.safe_dump(config), encoding="utf-8")
        done = cli("run", path, "--out", tmp_path / name, *([] if plots else ["--no-plots"]))
        assert done.status == 0, done.err
        return json.loads((tmp_path / name / "metrics.json").read_text(encoding="utf-8"))

    return call
