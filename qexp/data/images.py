"""Images from PNG and JPEG files, IDX files and NumPy archives, as grey squares in [0, 1]."""

import gzip
import logging
import math
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from qexp.arrays import Array, Floats
from qexp.errors import InputError
from qexp.files import PICTURES, files_under

MNIST = Path(__file__).with_name("bundled") / "mnist.npz"
MAX_IMAGES = 250_000
MAX_PIXELS = 64_000_000
MAX_BYTES = 2**30
"""Of one IDX file or one array, unpacked."""

OTHER_PICTURES = (".avif", ".bmp", ".gif", ".heic", ".tif", ".tiff", ".webp")
LABELS_OF = {
    "images": "labels",
    "x": "y",
    "x_train": "y_train",
    "train_images": "train_labels",
    "arr_0": "arr_1",
}
"""The names that an archive's images go by, and those of their labels."""
OVERSHOOT = 0.15
"""How far past black or white an array may go, as resampling leaves it."""
LUMA = np.array([0.299, 0.587, 0.114])

log = logging.getLogger(__name__)


class Images(NamedTuple):
    """Pixels, shape (images, size, size), and each image's name: a file's, or `<file>-<index>`."""

    pixels: Floats
    names: list[str]


def read_images(
    source: Path,
    size: int,
    wanted: Sequence[int] | None = None,
    labels: Path | None = None,
    white: float | None = None,
) -> Images:
    """Read a folder of pictures, one picture, an archive or an IDX file, reduced to `size`.

    `wanted` keeps the images with those labels. A picture's label is its folder's name, an archive
    holds its own, and an IDX file's are in the IDX file `labels`. `white` defaults to the top of
    the format's range.
    """
    suffix = source.suffix.lower()
    if source.is_dir() or suffix in PICTURES:
        return _read_pictures(source, size, wanted, white)
    if suffix == ".npz":
        stack, marks = _read_archive(source)
    elif suffix == ".npy":
        _check_bytes(source, source.stat().st_size)
        with _reading(source, "a NumPy array"):
            stack, marks = np.atleast_1d(np.load(source)), None
    else:
        stack, marks = _read_idx(source), None
    if labels is not None:
        marks = _read_idx(labels)
    return _from_stack(source, stack, size, _select(source, len(stack), marks, wanted), white)


def shrink(pixels: Array, size: int) -> Floats:
    """Reduce the last two axes to `size`: a new pixel is the mean over the area that it covers."""
    height, width = pixels.shape[-2:]
    reduced: Floats = _overlaps(height, size) @ pixels @ _overlaps(width, size).T
    return reduced


def some(names: Sequence[str]) -> str:
    """Join the first few names for a message, and count the rest."""
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


@lru_cache(maxsize=16)
def _overlaps(old: int, new: int) -> Floats:
    """Return the share of each of `new` equal intervals that each of `old` ones covers."""
    covered = np.clip(np.linspace(0, old, new + 1)[:, None] - np.arange(old), 0, 1)
    return np.diff(covered, axis=0) * new / old


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """Turn a library's failure to decode `path` into an error that names it."""
    damage = (OSError, ValueError, EOFError, SyntaxError, zipfile.BadZipFile, zlib.error)
    try:
        yield
    except (*damage, MemoryError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as {kind}: {error}") from error


def _select(source: Path, count: int, labels: Array | None, wanted: Sequence[int] | None) -> Array:
    """Return the positions of the images whose label is wanted."""
    if not 0 < count <= MAX_IMAGES:
        raise InputError(f"{source} holds {count:,} images: it must hold 1 to {MAX_IMAGES:,}.")
    if wanted is None:
        return np.arange(count)
    if labels is None:
        raise InputError(
            f"{source} has no labels to choose digits by. Set data.digits to all, or name an IDX "
            "file of labels in data.labels."
        )
    if labels.size != count:
        raise InputError(f"{source} holds {count:,} images, but {labels.size:,} labels.")
    known, kinds = np.unique(labels.ravel(), return_inverse=True)
    spelled = [str(label).removesuffix(".0") for label in known]
    if missing := [str(label) for label in wanted if str(label) not in spelled]:
        raise InputError(
            f"{source} has no image labelled {some(missing)}. Its labels are {some(spelled)}. "
            "Set data.digits to some of those, or to all."
        )
    return np.flatnonzero(np.isin(spelled, [str(label) for label in wanted])[kinds])


def _check_shape(path: Path, height: int, width: int, size: int) -> None:
    if min(height, width) < size:
        raise InputError(f"{path}: {width}x{height} pixels is below the {size}x{size} needed.")
    if height * width > MAX_PIXELS:
        raise InputError(f"{path}: {width}x{height} pixels is above the limit of {MAX_PIXELS:,}.")


def _read_pictures(
    source: Path, size: int, wanted: Sequence[int] | None, white: float | None
) -> Images:
    folder, found = (source, files_under(source)) if source.is_dir() else (source.parent, [source])
    names = sorted(path.relative_to(folder).as_posix() for path in found)
    if skipped := [name for name in names if name.lower().endswith(OTHER_PICTURES)]:
        log.warning("Only PNG and JPEG files are read. Left out: %s.", some(skipped))
    names = [name for name in names if name.lower().endswith(PICTURES)]
    if not names:
        raise InputError(f"{source} holds no PNG or JPEG file. For IDX or .npz, name the file.")
    labels = np.array([(folder / name).parent.name for name in names])
    names = [names[index] for index in _select(source, len(names), labels, wanted)]
    pixels, squeezed = np.empty((len(names), size, size)), []
    for index, name in enumerate(names):
        grey, top = _read_picture(folder / name, size)
        pixels[index] = shrink(grey, size) / (white or top)
        if grey.shape[0] != grey.shape[1]:
            squeezed.append(name)
    if squeezed:
        log.warning("Not square, so squeezed into a square: %s.", some(squeezed))
    return Images(pixels.clip(0, 1), names)


def _read_picture(path: Path, size: int) -> tuple[Array, int]:
    """Return a picture's luma, upright and over a black background, and the value of white."""
    quiet = warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)
    with _reading(path, "a PNG or JPEG image"), quiet, Image.open(path) as file:
        _check_shape(path, file.height, file.width, size)
        file.draft("L", (32 * size, 32 * size))  # a large JPEG decodes at a fraction of its size
        picture = ImageOps.exif_transpose(file)
        if picture.mode.startswith("I;16"):  # Pillow's conversion would clip these at 255
            return np.asarray(picture), 65535
        if picture.has_transparency_data:
            black = Image.new("RGBA", picture.size, "black")
            picture = Image.alpha_composite(black, picture.convert("RGBA"))
        return np.asarray(picture.convert("L")), 255


def _read_idx(path: Path) -> Array:
    """Read bytes 0, 0, 8, the number of axes, each one's length (big-endian), then the values."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with _reading(path, "an IDX file"), opener(path, "rb") as file:
        magic = file.read(4)
        if magic[:3] != b"\0\0\x08" or magic[3:] not in (b"\1", b"\3", b"\4"):
            raise InputError(
                f"{path} is not an IDX file of bytes (gzipped if its name ends in .gz). Images are "
                "read from those, from .npz, .npy, .png and .jpg files, and from folders."
            )
        shape = np.frombuffer(file.read(4 * magic[3]), ">u4", magic[3]).tolist()
        expected = math.prod(shape)
        _check_bytes(path, expected)
        values = np.frombuffer(file.read(expected + 1), np.uint8)
    if len(values) != expected:
        raise InputError(f"{path} is damaged: its length does not match its header's {shape}.")
    return values.reshape(shape)


def _check_bytes(path: Path, count: int) -> None:
    if count > MAX_BYTES:
        raise InputError(f"{path} unpacks to {count:,} bytes, above the limit of {MAX_BYTES:,}.")


def _read_archive(path: Path) -> tuple[Array, Array | None]:
    """Return an archive's images, and its labels if it has any."""
    with (
        _reading(path, "a NumPy archive"),
        zipfile.ZipFile(path) as zipped,
        np.load(path) as archive,
    ):
        for member in zipped.infolist():
            _check_bytes(path, member.file_size)
        arrays = {name.casefold(): name for name in archive.files}
        known = [name for name in LABELS_OF if name in arrays] or list(arrays)
        if len(known) != 1:
            raise InputError(
                f"{path} holds the arrays {some(archive.files) or '(none)'}: exactly one must have "
                f"one of the names {', '.join(LABELS_OF)}."
            )
        labels = arrays.get(LABELS_OF.get(known[0], ""))
        return np.atleast_1d(archive[arrays[known[0]]]), archive[labels] if labels else None


def _from_stack(path: Path, stack: Array, size: int, chosen: Array, white: float | None) -> Images:
    """Reduce the `chosen` images of an array, whose range of values says what white is."""
    shape = stack.shape
    if stack.ndim == 2 and (side := math.isqrt(shape[1])) ** 2 == shape[1] != shape[0]:
        stack = stack.reshape(len(stack), side, side)
    if stack.ndim == 3:
        stack = stack[..., None]
    elif stack.ndim == 4 and shape[3] not in (1, 3):
        stack = np.moveaxis(stack, 1, 3)
    if stack.ndim != 4 or stack.shape[3] not in (1, 3) or stack.dtype.kind not in "buif":
        raise InputError(
            f"{path} holds {stack.dtype} values of shape {shape}. Images are numbers of shape "
            "(images, height, width), with or without an axis of 1 or 3 colours."
        )
    height, width, colours = stack.shape[1:]
    _check_shape(path, height, width, size)
    low, high = float(stack.min()), float(stack.max())
    if white is None:
        scaled = high <= 1 + OVERSHOOT
        white = 65535 if stack.dtype == np.uint16 and high > 255 else 1 if scaled else 255
    if not (low >= -OVERSHOOT * white and high <= (1 + OVERSHOOT) * white):
        raise InputError(
            f"{path} holds values from {low:g} to {high:g}. Pixels run from 0 to 1, from 0 to 255, "
            "as uint16 from 0 to 65535, or from 0 to data.white."
        )
    if height != width:
        log.warning("The images in %s are not square, so are squeezed into squares.", path.name)
    luma = (LUMA if colours == 3 else np.ones(1)) / white
    block = max(1, 2**20 // (height * width))
    parts = np.split(chosen, range(block, len(chosen), block))
    pixels = np.concatenate([shrink(np.dot(stack[part], luma), size) for part in parts])
    stem = path.name.partition(".")[0]
    return Images(pixels.clip(0, 1), [f"{stem}-{index}" for index in chosen])
