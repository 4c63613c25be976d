"""A two-level random model: variation between writers, and variation within one writer.

A *habit* is a yes/no choice whose probability differs between writers. A *trait* is a writer's
standard score on a continuous quantity. Neither is declared in advance: the name seeds the
writer's value. Calls with the same name therefore share a value, and renaming changes the ink.
"""

import math
from collections.abc import Mapping
from random import Random

import numpy as np

HABIT_CONCENTRATION = 1.6
"""Concentration of a habit's Beta distribution. Below 2, most probabilities are near 0 or 1."""

MAX_TRAIT_SCORE = 2.0


class WriterProfile:
    """The habits and traits of one writer, which are the same in all of that writer's sketches.

    Parameters
    ----------
    seed : str
        Identifies the writer. A value depends on `seed` and its name, not on the order of access.
    """

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._cache: dict[str, float] = {}

    def get_habit_probability(self, habit: str, population_mean: float) -> float:
        """Return the probability that this writer follows `habit`.

        Parameters
        ----------
        habit : str
            Name of the habit.
        population_mean : float
            Mean probability over all writers, strictly between 0 and 1. The first call for `habit`
            fixes the result, so pass the same value in every call.
        """
        if habit not in self._cache:
            self._cache[habit] = Random(f"{self._seed}/{habit}").betavariate(
                HABIT_CONCENTRATION * population_mean, HABIT_CONCENTRATION * (1 - population_mean)
            )
        return self._cache[habit]

    def get_seed(self, name: str) -> int:
        """Return an integer that depends only on this writer and on `name`."""
        return Random(f"{self._seed}/{name}").getrandbits(64)

    def get_trait_score(self, trait: str) -> float:
        """Return this writer's standard normal score on `trait`, clipped to ±`MAX_TRAIT_SCORE`."""
        if trait not in self._cache:
            score = Random(f"{self._seed}/{trait}").gauss(0, 1)
            self._cache[trait] = min(max(score, -MAX_TRAIT_SCORE), MAX_TRAIT_SCORE)
        return self._cache[trait]


class WriterRandom(Random):
    """Random number generator for one sketch, with distribution parameters from a writer.

    Parameters
    ----------
    writer : WriterProfile
        Supplies the habits and traits.
    seed : str
        Seed of the sketch.
    """

    def __init__(self, writer: WriterProfile, seed: str) -> None:
        super().__init__(seed)
        self.writer = writer

    def create_array_rng(self) -> np.random.Generator:
        """Return a NumPy generator that is seeded from this one."""
        return np.random.default_rng(self.getrandbits(64))

    def sample_bernoulli(self, probability: float) -> bool:
        """Return True with `probability`, independently of the writer."""
        return self.random() < probability

    def sample_habit(self, habit: str, population_mean: float) -> bool:
        """Return True with the writer's probability of `habit`; see `get_habit_probability`."""
        return self.random() < self.writer.get_habit_probability(habit, population_mean)

    def sample_normal(self, trait: str, between_std: float, within_std: float) -> float:
        """Sample a normal quantity whose mean over all writers is zero.

        Parameters
        ----------
        trait : str
            Name of the trait that sets this writer's mean.
        between_std, within_std : float
            Standard deviations between writers and within one writer.
        """
        return between_std * self.writer.get_trait_score(trait) + self.gauss(0, within_std)

    def sample_lognormal(
        self, trait: str, median: float, between_std: float, within_std: float
    ) -> float:
        """Sample a positive quantity: `median` times the exponential of `sample_normal`."""
        return median * math.exp(self.sample_normal(trait, between_std, within_std))

    def sample_offset(self, std: float) -> complex:
        """Sample a positioning error with standard deviation `std` on each axis."""
        return complex(self.gauss(0, std), self.gauss(0, std))

    def sample_sign(self) -> int:
        """Return 1 or -1 with equal probability."""
        return 1 if self.sample_bernoulli(0.5) else -1

    def sample_label(self, weights: Mapping[str, float]) -> str:
        """Sample a key of `weights` with probability proportional to its value."""
        return self.choices(list(weights), list(weights.values()))[0]
