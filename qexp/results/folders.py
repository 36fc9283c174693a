"""Taking a result folder: never one that holds other results, never by two processes at once."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from qexp.errors import InputError, QexpError
from qexp.files import RECORD
from qexp.results.record import Record, read_record

RESULTS = Path("results")
_OWN = {
    RECORD,
    "config.yaml",
    "metrics.json",
    "metrics.csv",
    "model.npz",
    "arrays.npz",
    "checkpoints",
    "figures",
    "report.html",
    "jobs",
    "runs",
    "summary.csv",
}


def choose_folder(
    name: str, out: Path | None, identity: str, same: Callable[[Record], bool], force: bool
) -> Path:
    """Return the folder for a run or sweep: a vacant one, its own, or with `force` any run's."""
    candidates = [out] if out else [RESULTS / name, RESULTS / f"{name}-{identity[:8]}"]
    found = {folder: _record(folder) for folder in candidates}
    for folder, record in found.items():
        if record and same(record):
            return folder
    for folder, record in found.items():
        if _vacant(folder) or (record and force):
            return folder
    if record:
        raise InputError(
            f"{folder} holds another {record.kind}: its config or data differ. "
            "Choose another --out, or replace it with --force."
        )
    raise InputError(
        f"{folder} exists and is not a result folder that this qexp can open, so it is left alone. "
        "Choose another --out."
    )


def workplace(folder: Path, replacement: str | None) -> Path:
    """Return where work on `folder` is done: beside it, if a `replacement` is to take its place."""
    return _beside(folder.resolve(), f"{replacement[:8]}.new") if replacement else folder


@contextmanager
def occupy(
    folder: Path, same: Callable[[Record], bool], replacement: str | None = None
) -> Iterator[Path]:
    """Lock a folder and yield its `workplace`. A replacement is swapped in once it is done."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(_beside(folder, "lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise QexpError(f"{folder} is in use by another qexp process.") from None
    try:
        place, record = workplace(folder, replacement), _record(folder)
        if place != folder and (record or _vacant(folder)):
            yield place
            if record and (new := _record(place)) and new.status != "done":
                raise QexpError(f"{folder} is kept, because its replacement failed: see {place}.")
            _replace(folder, place, record)
        elif _vacant(folder) or (record and same(record)):
            yield folder
        else:
            raise QexpError(f"Another process has just written {folder}. Run the command again.")
    finally:
        with suppress(OSError):  # removed while held, so that no one locks a file on its way out
            Path(lock.lock_file).unlink()
        lock.release()


def _replace(folder: Path, new: Path, old: Record | None) -> None:
    """Swap a finished folder in. Files that the user put in the old one are kept."""
    retired = _beside(folder, "old")
    if old:
        own = _OWN | {f"{table}.csv" for table in old.text_columns}
        for entry in list(folder.iterdir()):
            if entry.name not in own and entry.suffix != ".part":
                taken = (new / entry.name).exists()
                entry.rename(new / (f"kept-{entry.name}" if taken else entry.name))
        shutil.rmtree(retired, ignore_errors=True)
        folder.rename(retired)
    elif folder.exists():
        shutil.rmtree(folder)  # vacant
    new.rename(folder)
    shutil.rmtree(retired, ignore_errors=True)


def _beside(folder: Path, suffix: str) -> Path:
    return folder.with_name(f".{folder.name}.{suffix}")


def _vacant(folder: Path) -> bool:
    if not folder.is_dir():
        return not folder.exists()
    return all(entry.match(f".{RECORD}.*.part") for entry in folder.iterdir())


def _record(folder: Path) -> Record | None:
    try:
        return read_record(folder)
    except InputError:
        return None
