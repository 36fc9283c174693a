"""Classical reconstructions on the same split. Arrays have shape (images, size, size).

Every setting of a regression is chosen by leave-one-out error on the training images.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image

from qexp.arrays import Floats

PENALTIES = np.logspace(-6, 2, 17)
BANDWIDTHS = (0.1, 0.3, 1.0)
"""Values of the RBF kernel's gamma, in units of one over the inputs' total variance."""
CENTRES = 400
TRIAL_IMAGES = 4000
"""Feature maps are compared on this many training images; the best is then fitted to all."""


def reconstruct(low: Floats, high: Floats, unseen: Floats) -> dict[str, Floats]:
    """Return each baseline's images for the inputs `unseen`, after fitting `low` to `high`."""
    from sklearn.kernel_approximation import Nystroem

    shape = (len(unseen), *high.shape[1:])
    x, y, new = (images.reshape(len(images), -1) for images in (low, high, unseen))
    roots = np.sqrt(x)
    spread = max(roots.var(axis=0).sum(), 1e-6)
    kernels = (
        Nystroem(gamma=gamma / spread, n_components=min(CENTRES, len(x)), random_state=0).fit(roots)
        for gamma in BANDWIDTHS
    )
    images = {
        "mean": np.broadcast_to(high.mean(axis=0), shape),
        "bicubic": bicubic(unseen, shape[1]),
        "ridge": _best_ridge([np.asarray, np.sqrt], x, y, new),
        "kernel_ridge": _best_ridge((k.transform for k in kernels), roots, y, np.sqrt(new)),
    }
    return {name: values.reshape(shape).clip(0, 1) for name, values in images.items()}


def bicubic(images: Floats, size: int) -> Floats:
    """Enlarge by Pillow's bicubic filter, which is one linear map along each axis."""
    small = images.shape[-1]
    identity = Image.fromarray(np.eye(small, dtype=np.float32))
    spread = np.asarray(identity.resize((small, size), Image.Resampling.BICUBIC), dtype=np.float64)
    return spread @ images @ spread.T


def _best_ridge(maps: Iterable[Callable[..., Any]], x: Floats, y: Floats, new: Floats) -> Floats:
    """Predict for `new` by the ridge regression on whichever map of `x` fits `y` best."""
    from sklearn.linear_model import RidgeCV

    def fit(features: Callable[..., Any], rows: int) -> Any:
        return RidgeCV(PENALTIES).fit(features(x[:rows]), y[:rows])

    best = max(maps, key=lambda features: fit(features, TRIAL_IMAGES).best_score_)
    return np.asarray(fit(best, len(x)).predict(best(new)))
