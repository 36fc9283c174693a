"""IBM Cloud in this process: it answers the real client's HTTP requests, and runs jobs on Aer."""

import json
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import jwt
import numpy as np
import requests
import responses
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor.version_2_0 import ParamsModel, QuantumProgramResultModel
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeVigoV2
from qiskit_ibm_runtime.fake_provider.executor.run_quantum_program import run_quantum_program
from qiskit_ibm_runtime.options_models.simulator import SimulatorOptions
from qiskit_ibm_runtime.quantum_program.converters.converters_2_0 import quantum_program_from_2_0

TOKEN = "s3cret-api-key-0123456789"


class Killed(BaseException):
    """Ends a run as a kill would: no handler in the product catches it."""


def crn(name):
    return f"crn:v1:bluemix:public:quantum-computing:us-east:a/1:{name}::"


@dataclass
class Machine:
    configuration: dict
    properties: dict
    queue: int = 7

    @classmethod
    def like(cls, kind, name, queue=7, **configuration):
        def read(file):
            return json.loads(Path(kind.dirname, file).read_text(encoding="utf-8"))

        own = read(kind.conf_filename) | {"backend_name": name} | configuration
        return cls(own, read(kind.props_filename), queue)

    def kill_link(self, *qubits):
        for gate in self.properties["gates"]:
            if set(gate["qubits"]) == set(qubits):
                next(p for p in gate["parameters"] if p["name"] == "gate_error")["value"] = 1


@dataclass
class Submitted:
    id: str
    instance: str
    body: dict
    states: list
    """What each look at it finds. The last one stays."""
    result: str | None = None

    @property
    def program(self):
        return quantum_program_from_2_0(ParamsModel.model_validate(self.body["params"]))[0]

    @property
    def rows(self):
        return sum(item.size() for item in self.program.items)

    @property
    def shots(self):
        return self.rows * self.program.shots


@dataclass
class FakeIbm:
    machines: dict = field(
        default_factory=lambda: {"ibm_vigo": Machine.like(FakeVigoV2, "ibm_vigo")}
    )
    plans: dict = field(default_factory=lambda: {"company": "Pay-As-You-Go", "free": "Open"})
    jobs: list = field(default_factory=list)
    fates: dict = field(default_factory=dict)
    """The states of the job with each index; others complete at once."""
    seconds_left: float = 600
    charge: float | None = 2
    """The seconds that each job is charged. None: accounting is pending."""
    online: bool = True
    before_accepting: object = None
    after_accepting: object = None
    """Called around a submission. It may raise, or return a status and a body."""
    withhold_results: bool = False

    def intercepting(self):
        mock = responses.RequestsMock(assert_all_requests_are_fired=False)
        for method in ("GET", "POST"):
            mock.add_callback(method, re.compile(".*"), self._answer, content_type=None)
        return mock

    def _answer(self, request):
        if not self.online:
            raise requests.ConnectionError("network is unreachable")
        status, body = self._route(request, urlparse(request.url))
        headers = {"Content-Type": "application/json"}
        return status, headers, body if isinstance(body, str) else json.dumps(body)

    def _route(self, request, url):
        match url.path.removeprefix("/api/v1").strip("/").split("/"):
            case ["identity", "token"]:
                return self._sign_in(parse_qs(request.body)["apikey"][0])
            case ["v3", "resources", "search"]:
                common = {"doc": {"extensions": {"any": 1}}, "tags": []}
                items = [
                    {"crn": crn(name), "name": name, "service_plan_unique_id": name} | common
                    for name in self.plans
                ]
                return 200, {"items": items}
            case [name] if name in self.plans:
                return 200, {"overview_ui": {"en": {"display_name": self.plans[name]}}}
            case ["instances", "usage"]:
                used = {"usage_consumed_seconds": 600 - self.seconds_left}
                reached = {"usage_limit_reached": self.seconds_left <= 0}
                return 200, {"usage_limit_seconds": 600} | used | reached
            case ["backends"]:
                online = {"status": {"name": "online"}}
                devices = [
                    {"name": name, "queue_length": machine.queue} | online
                    for name, machine in self.machines.items()
                ]
                return 200, {"devices": devices}
            case ["backends", name, "status"]:
                queue = self.machines[name].queue
                return 200, {"state": True, "status": "active", "length_queue": queue}
            case ["backends", name, part]:
                return 200, getattr(self.machines[name], part)
            case ["jobs"] if request.method == "POST":
                return self._accept(request)
            case ["jobs"]:
                tags = set(parse_qs(url.query)["tags"])
                found = [self._describe(j) for j in self.jobs if tags <= set(j.body["tags"])]
                return 200, {"jobs": found, "count": len(found)}
            case ["jobs", job_id, *part]:
                for job in self.jobs:
                    if (job.id, job.instance) == (job_id, request.headers["Service-CRN"]):
                        return 200, self._about(job, part)
                return 404, {"errors": [{"message": "Job not found"}]}
        raise AssertionError(f"unexpected request: {request.method} {request.url}")

    def _sign_in(self, key):
        if key != TOKEN:
            return 400, {"errorMessage": f"Provided API key {key} could not be found"}
        now = int(time.time())
        access = jwt.encode({"iat": now, "exp": now + 3600}, "k" * 32)
        return 200, {"access_token": access, "expires_in": 3600}

    def _accept(self, request):
        if self.before_accepting and (answer := self.before_accepting()):
            return answer
        body, index = json.loads(request.body), len(self.jobs)
        states = list(self.fates.get(index, ["Completed"]))
        self.jobs.append(Submitted(f"job{index}", request.headers["Service-CRN"], body, states))
        answer = self.after_accepting and self.after_accepting()
        return answer or (200, {"id": f"job{index}", "backend": body["backend"]})

    def wait(self):
        """Let time pass: each job moves on to its next state."""
        for job in self.jobs:
            job.states = job.states[1:] or job.states

    def _describe(self, job):
        state = {"status": job.states[0]}
        if job.states[0] == "Failed":
            state |= {"reason": "the fridge warmed up", "reason_code": 1517}
        if job.states[0] == "TooLong":
            state = {"status": "Cancelled", "reason": "ran too long", "reason_code": 1305}
        where = {"backend": job.body["backend"], "program": {"id": job.body["program_id"]}}
        return {"id": job.id, "state": state, "created": "2026-05-01T10:00:00Z"} | where

    def _about(self, job, part):
        if part == ["metrics"]:
            counted = {"status": "complete", "qpu_charge_time_seconds": self.charge}
            return {"usage": {"status": "pending"} if self.charge is None else counted}
        if part == ["results"]:
            if job.states[0] != "Completed" or self.withhold_results:
                return ""
            job.result = job.result or self._run(job)
            return job.result
        return self._describe(job)

    def _run(self, job):
        program, options = job.program, SimulatorOptions(seed_simulator=1000 * self.jobs.index(job))
        for item in program.items:
            if hasattr(item, "samplex"):
                item.samplex.finalize()
        items = [
            {
                "results": {k: CompressedTensorModel.from_numpy(np.array(item[k])) for k in item},
                "metadata": {},
            }
            for item in run_quantum_program(AerSimulator(), program, options)
        ]
        return QuantumProgramResultModel(
            data=items,
            metadata={"chunk_timing": []},
            passthrough_data=job.body["params"]["quantum_program"]["passthrough_data"],
            semantic_role="sampler_v2",
        ).model_dump_json()
