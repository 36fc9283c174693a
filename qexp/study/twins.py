"""Finished runs in a config's other default folders, which are copied instead of paid for again."""

import logging
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from qexp.errors import InputError
from qexp.files import RECORD
from qexp.results.folders import RESULTS
from qexp.results.record import read_record
from qexp.study.points import finished

log = logging.getLogger(__name__)


def find_twins(name: str, identities: Collection[str]) -> dict[str, Path]:
    """Return a finished run's folder for each identity that has one, alone or in a sweep."""
    ours, twins = re.compile(rf"{re.escape(name)}(-[0-9a-f]{{8}})?"), {}
    for folder in sorted(path for path in RESULTS.glob("*") if ours.fullmatch(path.name)):
        with suppress(InputError):
            record = read_record(folder)
            held = {identity: folder / "runs" / point for identity, point in record.points.items()}
            for identity, place in (held or {record.identity: folder}).items():
                if identity in identities and finished(place):
                    twins[identity] = place
    return twins


def adopt(twins: Mapping[str, Path], identity: str, place: Path) -> None:
    """Copy a run's twin, if it has one, to a `place` where the run has not begun."""
    if identity not in twins or (place / RECORD).exists():
        return
    twin, scratch = twins[identity], place.with_name(f".{place.name}.copy")
    for leftover in (scratch, place):
        shutil.rmtree(leftover, ignore_errors=True)
    shutil.copytree(twin, scratch)
    scratch.rename(place)
    log.info("Copied the finished run %s. --force runs it again.", twin)
