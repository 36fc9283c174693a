"""A real device from the command line, against `FakeIbm`."""

import json

import pytest
import yaml

from tests.backends.fake_ibm import TOKEN, Killed

TRAINING = {
    "experiment": "neuron",
    "task": "sigmoid",
    "backend": {"kind": "ibm", "device": "ibm_vigo", "shots": 64, "mitigation": "readout"},
    "data": {"count": 2},
    "model": {"synthesis": "direct"},
    "training": {"steps": 3},
}


@pytest.fixture
def command(cli, tmp_path):
    def call(*arguments, verb="run", **changes):
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(TRAINING | changes), encoding="utf-8")
        return cli(verb, "config.yaml", *arguments, *(["--no-plots"] if verb == "run" else []))

    return call


def read(tmp_path, name):
    return json.loads((tmp_path / "results" / "config" / name).read_text(encoding="utf-8"))


def test_without_an_account_a_run_says_how_to_add_one_and_an_estimate_works(command, tmp_path):
    refused = command()
    assert refused.status == 2
    assert "QISKIT_IBM_TOKEN" in refused.err
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]
    assert command(verb="estimate").status == 0


def test_a_run_over_its_budget_is_refused_before_anything_is_sent(ibm, command, tmp_path):
    refused = command("--set", "backend.budget_seconds=5")
    assert (refused.status, ibm.jobs) == (2, [])
    assert "budget_seconds is 5" in refused.err
    assert not (tmp_path / "results" / "config").exists()


@pytest.mark.parametrize("seconds_apart", [0, 1e9], ids=["from a checkpoint", "from the start"])
def test_a_killed_and_then_paused_run_ends_like_an_unbroken_one(
    ibm, command, tmp_path, monkeypatch, seconds_apart
):
    monkeypatch.setattr("qexp.runner.checkpoints.SECONDS_APART", seconds_apart)

    def kill_at_the_second():
        if len(ibm.jobs) == 2:
            raise Killed

    ibm.charge, ibm.after_accepting = 20, kill_at_the_second
    with pytest.raises(Killed):
        command()
    paused = command()
    assert (paused.status, len(ibm.jobs)) == (1, 3)
    assert "budget_seconds" in paused.err
    assert read(tmp_path, "run.json")["status"] == "interrupted"
    assert command("--set", "backend.budget_seconds=200").status == 0

    metrics, record = read(tmp_path, "metrics.json"), read(tmp_path, "run.json")
    assert "raw_cost" in metrics
    assert record["simulated"] is False
    assert record["job_ids"] == [job.id for job in ibm.jobs]
    assert record["shots"] == sum(job.shots for job in ibm.jobs)
    assert record["qpu_seconds"] == 20 * len(ibm.jobs)
    assert not [
        p for p in tmp_path.rglob("*.*") if p.is_file() and TOKEN.encode() in p.read_bytes()
    ]

    submitted, ibm.jobs, ibm.after_accepting, ibm.charge = len(ibm.jobs), [], None, 2
    assert command("--force").status == 0
    assert len(ibm.jobs) == submitted
    assert read(tmp_path, "metrics.json") == metrics


def test_a_sweep_shares_one_budget(ibm, command):
    sweep = {"task": "discrepancy", "training": {}, "sweep": {"seed": [1, 2, 3]}}
    ibm.charge = 25
    assert (command(**sweep).status, len(ibm.jobs)) == (1, 2)
    assert (command("--set", "backend.budget_seconds=80", **sweep).status, len(ibm.jobs)) == (0, 3)
