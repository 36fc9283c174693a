"""How close images are to their targets. Arrays have shape (images, size, size), in [0, 1]."""

import numpy as np

from qexp.arrays import Floats

SSIM_WINDOW = 7
LEAST_MSE = 1e-10
"""Caps the PSNR of a perfect image at 100 dB."""


def compare(images: Floats, targets: Floats) -> dict[str, Floats]:
    """Return each image's fidelity, mean squared error, PSNR in decibels and SSIM."""
    mse = ((images - targets) ** 2).mean(axis=(1, 2))
    return {
        "fidelity": fidelity(images, targets),
        "mse": mse,
        "psnr": -10 * np.log10(np.maximum(mse, LEAST_MSE)),
        "ssim": ssim(images, targets),
    }


def fidelity(a: Floats, b: Floats) -> Floats:
    """(a.b)^2 / (|a|^2 |b|^2) for each pair, and 0 where either is blank."""
    overlap: Floats = (a * b).sum(axis=(1, 2)) ** 2
    norms = (a * a).sum(axis=(1, 2)) * (b * b).sum(axis=(1, 2))
    return overlap / np.where(norms > 0, norms, 1)


def ssim(a: Floats, b: Floats) -> Floats:
    """(2 m_a m_b + c1)(2 v_ab + c2) / (m_a^2 + m_b^2 + c1)(v_a + v_b + c2), averaged over windows.

    m and v are a window's means and sample (co)variances. This is scikit-image's default, for a
    whole stack at once; an image below 7x7 takes the largest odd window that fits.
    """
    size = a.shape[-1]
    width = min(SSIM_WINDOW, size - 1 + size % 2)
    offsets = np.arange(size) - np.arange(size - width + 1)[:, None]
    window = ((offsets >= 0) & (offsets < width)) / width
    mean_a, mean_b, squares, products = (
        window @ values @ window.T for values in (a, b, a * a + b * b, a * b)
    )
    cross, own = mean_a * mean_b, mean_a**2 + mean_b**2
    unbiased, c1, c2 = width**2 / (width**2 - 1), 0.01**2, 0.03**2
    light = (2 * cross + c1) / (own + c1)
    structure = (2 * unbiased * (products - cross) + c2) / (unbiased * (squares - own) + c2)
    similarity: Floats = (light * structure).mean(axis=(1, 2))
    return similarity


def diversity(images: Floats, targets: Floats) -> dict[str, float]:
    """Return the images' variance from one to another over the targets', if the targets vary.

    It is near 1 for good reconstructions, and near 0 when all have collapsed to one image.
    """
    wanted = targets.var(axis=0).mean()
    return {"diversity": float(images.var(axis=0).mean() / wanted)} if wanted > LEAST_MSE else {}
