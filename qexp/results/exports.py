"""Writing predictions and scenarios where the user asks, without overwriting anything unasked."""

from io import BytesIO
from pathlib import Path

import pandas as pd

from qexp.arrays import Array, Arrays
from qexp.errors import InputError
from qexp.files import PICTURES, atomic
from qexp.results.csvfile import to_csv


def export(
    result: pd.DataFrame | Arrays, out: Path, force: bool, source: Path | None = None
) -> str:
    """Write a table as the CSV file `out`, or images as PNG files in that folder; say what."""
    if isinstance(result, pd.DataFrame):
        if out.suffix.lower() in (".xlsx", ".xls", ".tsv", ".json") or out.is_dir():
            raise InputError(f"{out}: qexp writes a CSV file here, so give a name such as out.csv.")
        files, what = {out: to_csv(result).encode()}, "row"
    else:
        if out.suffix.lower() in PICTURES or out.is_file():
            raise InputError(f"{out}: qexp writes a folder of images here, so name a folder.")
        files, what = {out / f"{name}.png": _png(image) for name, image in result.items()}, "image"
    for path, content in files.items():
        if source and path.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"{path} would be written over or into {source}. Choose another --out."
            )
        if not force and path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} already exists. Choose another --out, or add --force.")
    for path, content in files.items():
        with atomic(path) as file:
            file.write(content)
    return f"Wrote {len(result):,} {what}{'s' * (len(result) != 1)} to {out}"


def _png(image: Array) -> bytes:
    from PIL import Image

    Image.fromarray(image).save(content := BytesIO(), "png")
    return content.getvalue()
