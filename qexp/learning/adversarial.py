"""One round of a GAN, for any generator that autograd can differentiate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd.tracer import getval

from qexp.arrays import Traced
from qexp.learning.networks import Dense
from qexp.learning.optimisers import Descent, Weights


class Samples(NamedTuple):
    """Points, shape (rows, features), each with its probability (default: all equal).

    A classical generator moves the points. A circuit that is sampled moves the probabilities.
    """

    points: Traced
    mass: Traced = None

    def masses(self) -> Traced:
        """Return each point's probability."""
        return np.full(len(self.points), 1 / len(self.points)) if self.mass is None else self.mass


@dataclass(frozen=True)
class Gan:
    """A discriminator D, whose output is a logit, and the two players' optimisers."""

    discriminator: Dense
    discriminator_optimiser: Descent
    generator_optimiser: Descent
    adversarial_weight: float = 1.0
    discriminator_steps: int = 1

    def train_discriminator(self, real: Samples, fake: Samples) -> float:
        """Step down -E log D(real) - E log(1 - D(fake)); return that loss as it was before."""
        points = np.concatenate([real.points, getval(fake.points)])
        mass = np.concatenate([real.masses(), getval(fake.masses())])
        signs = np.repeat([-1.0, 1.0], [len(real.points), len(fake.points)])[:, None]

        def loss(weights: Weights) -> Traced:
            return anp.dot(mass, anp.logaddexp(0, signs * self.discriminator(weights, points)))[0]

        steps = range(self.discriminator_steps)
        first, *_ = [self.discriminator_optimiser.minimise(loss) for _ in steps]
        return first

    def train_generator(
        self,
        generate: Callable[[Weights], tuple[Samples, Traced]],
        real: Samples | None = None,
        scale: float = 1.0,
    ) -> dict[str, float]:
        """Take a step down the generator's own loss + weight * -E log D(fake); return the losses.

        `generate(weights)` returns fake samples and its own loss (0 if it has none). Given `real`,
        the discriminator first trains on those same fakes, so their circuits run once.
        """
        losses: dict[str, float] = {}

        def loss(weights: Weights) -> Traced:
            fake, own = generate(weights)
            if not self.adversarial_weight:
                return own
            if real is not None:
                losses["discriminator_loss"] = self.train_discriminator(real, fake)
            logits = self.discriminator(self.discriminator_optimiser.state, fake.points)
            fooling = anp.dot(fake.masses(), anp.logaddexp(0, -logits))[0]
            losses["adversarial_loss"] = float(getval(fooling))
            return own + self.adversarial_weight * fooling

        return {"generator_loss": self.generator_optimiser.minimise(loss, scale), **losses}
