"""What one config asks for, as work that is checked first and carried out afterwards."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qexp.config.loading import Order
from qexp.errors import InputError
from qexp.results.folders import choose_folder, occupy, workplace
from qexp.results.record import Record
from qexp.results.stored import Run, Sweep, load
from qexp.runner.job import Job
from qexp.study.points import Options, finished, run_point
from qexp.study.sweeps import run_sweep

log = logging.getLogger(__name__)


@dataclass
class Work:
    """An order with its jobs, and where it is to go."""

    order: Order
    jobs: list[Job]
    out: Path | None
    force: bool
    data: Any = None
    """A single run's data, kept from the check."""

    @classmethod
    def of(cls, order: Order, out: Path | None, force: bool, trained: Run | None = None) -> "Work":
        """Make the jobs of an order. Points that turn out equal run once."""
        jobs = (Job(config, trained) for config in order.configs)
        return cls(order, list({job.identity: job for job in jobs}.values()), out, force)

    @property
    def identity(self) -> str:
        """A run's identity; for a sweep, that of what its points have in common."""
        return self.jobs[0].hash_without(self.order.swept)

    @property
    def replacement(self) -> str | None:
        """The identity under which to replace what the folder holds, if that was asked for."""
        return self.identity if self.force else None

    def owns(self, record: Record) -> bool:
        """Say whether a folder holds this run, or a sweep that this one repeats or extends."""
        if not self.order.swept:
            return self.jobs[0].owns(record)
        shared = any(job.identity in record.points for job in self.jobs)
        return record.kind == "sweep" and (shared or record.identity == self.identity)

    def folder(self) -> Path:
        """Choose the folder, as things stand."""
        return choose_folder(self.order.name, self.out, self.identity, self.owns, self.force)

    def pending(self) -> list[Job]:
        """Return the jobs that have no results yet."""
        folder, done = self.folder(), set()
        with suppress(InputError):
            found = load(folder)
            runs = found.runs if isinstance(found, Sweep) else [found]
            done = {run.record.identity for run in runs if run.record.status == "done"}
        return [job for job in self.jobs if self.force or job.identity not in done]

    def check(self) -> None:
        """Check the folder, and the data, backend and budget of all that is left to run."""
        pending, trained = self.pending(), self.jobs[0].trained
        if trained and trained.folder.resolve().is_relative_to(self.folder().resolve()):
            raise InputError(f"{self.folder()} holds the trained model. Choose another --out.")
        for job in pending:
            data = job.load()
            self.data = None if self.order.swept else data
        if any(not job.config.backend.simulated for job in pending):
            self._authorise()

    def carry_out(self, options: Options) -> Run | Sweep:
        """Run, resume or extend the work, once it has been checked."""
        folder = self.folder()
        with occupy(folder, self.owns, self.replacement) as place:
            if self.order.swept:
                run_sweep(self.jobs, self.order.swept, self.identity, place, options)
            else:
                if finished(place):
                    log.info("%s is already done. --force runs it again.", folder)
                run_point(self.jobs[0], place, place / "jobs", options, self.data)
        return load(folder)

    def _authorise(self) -> None:
        """Refuse real-device work that its budget, or the account, cannot pay for."""
        from qexp.backends.factory import authorise
        from qexp.runner.estimate import estimate_all

        real = [job for job in self.jobs if not job.config.backend.simulated]
        total = estimate_all(real)
        log.info("Estimate for %s: %s.", self.order.name, total)
        backends = {job.config.backend.model_dump_json(): job.config.backend for job in real}
        for backend in backends.values():
            authorise(backend, total, workplace(self.folder(), self.replacement) / "jobs")
