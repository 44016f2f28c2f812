"""Running estimates of proclivities that vary from step to step."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from pyimos.core.interactions import MAX_PROCLIVITY, Interaction, InteractionKey
from pyimos.learners.base import BaseLearner

# An estimate is the plain mean of this many values, and then an exponential moving average.
MEMORY_STEPS = 50
SIGNIFICANT_DIGITS = 3
MIN_UPDATE_INTERVAL_STEPS = 4
EXPLORATION_PROBABILITY = 0.05

_Proclivity = Annotated[float, msgspec.Meta(ge=-MAX_PROCLIVITY, le=MAX_PROCLIVITY)]


class _RunningMean(msgspec.Struct, array_like=True):
    count: Annotated[int, msgspec.Meta(ge=0, le=MEMORY_STEPS)]
    mean: _Proclivity
    magnitude: _Proclivity  # the mean absolute value, which sets the estimate's precision

    def round_mean(self) -> float:
        """Round the mean, so that noise does not keep raising IMOS's fixed-point precision."""
        exponent = math.floor(math.log10(max(self.magnitude, 1e-30)))
        return round(self.mean, SIGNIFICANT_DIGITS - 1 - exponent)


class _StoredEstimates(msgspec.Struct):
    means: list[tuple[str, str, _RunningMean]] = []
    applied: list[tuple[str, str, _Proclivity]] = []
    pending: list[InteractionKey] = []
    steps_since_update: Annotated[int, msgspec.Meta(ge=0)] = 0


class EstimatingLearner(BaseLearner):
    """A learner that acts on the running mean of each interaction's observed proclivities.

    Applying new estimates takes time in proportion to the model's size, so they are batched at
    intervals that grow with it. The amortized cost per step is therefore constant.
    """

    def __init__(
        self, interactions: Iterable[Interaction], *, seed: int = 0, **options: Any
    ) -> None:
        super().__init__(interactions, seed=seed, **options)
        # The applied estimates, only for interactions whose value has differed from the declared.
        self._estimates: dict[InteractionKey, float] = {}
        self._means: dict[InteractionKey, _RunningMean] = {}
        self._pending_keys: dict[InteractionKey, None] = {}
        self._steps_since_update = 0

    def revalue(self, action: str, outcome: str, proclivity: float) -> None:
        """Change a proclivity at any step, and discard its running estimate.

        Parameters
        ----------
        action, outcome : str
            A declared interaction.
        proclivity : float
            Its new proclivity. An unchanged value has no effect.
        """
        if self.interactions.revalue(action, outcome, proclivity):
            key = action, outcome
            self._means.pop(key, None)
            self._pending_keys.pop(key, None)
            self._estimates.pop(key, None)
            self._apply_values({key: float(proclivity)})

    def _apply_values(self, values: dict[InteractionKey, float]) -> None:
        """Update the model, after the values that the learner acts on have changed."""

    def _count_update_interval_steps(self) -> int:
        """Return the number of steps that amortizes one call of `_apply_values`."""
        return 0

    def _draw_exploration(self) -> bool:
        """Return whether to act at random, without which an unlucky estimate is never corrected."""
        return self.random.random() < EXPLORATION_PROBABILITY

    def _observe_proclivity(self, key: InteractionKey, proclivity: float) -> None:
        running = self._means.get(key)
        if running is None:
            running = self._means[key] = _RunningMean(0, proclivity, abs(proclivity))
            if proclivity != self.interactions.proclivities[key]:
                self._pending_keys[key] = None
        if running.count < MEMORY_STEPS:
            running.count += 1
        if proclivity != running.mean:
            running.mean += (proclivity - running.mean) / running.count
            running.magnitude += (abs(proclivity) - running.magnitude) / running.count
            self._pending_keys[key] = None
        if self._pending_keys:
            self._steps_since_update += 1
            interval_steps = MIN_UPDATE_INTERVAL_STEPS + self._count_update_interval_steps()
            if self._steps_since_update >= interval_steps:
                self._apply_pending_estimates()

    def _apply_pending_estimates(self) -> None:
        changed_estimates = {
            key: estimate
            for key in self._pending_keys
            if (estimate := self._means[key].round_mean()) != self._estimates.get(key)
        }
        self._pending_keys.clear()
        self._steps_since_update = 0
        if changed_estimates:
            self._estimates.update(changed_estimates)
            self._apply_values(changed_estimates)

    def _export_estimates(self) -> dict[str, Any]:
        """Return the entry that `memory` adds for the estimates."""
        stored = _StoredEstimates(
            [(*key, running) for key, running in self._means.items()],
            [(*key, estimate) for key, estimate in self._estimates.items()],
            list(self._pending_keys),
            self._steps_since_update,
        )
        return {"estimates": msgspec.to_builtins(stored)}

    def _restore_estimates(self, memory: Any) -> None:
        """Load the estimates from `memory`. Format version 1 has none."""
        entry = msgspec.convert(memory, dict[str, Any]).get("estimates", {})
        stored = msgspec.convert(entry, _StoredEstimates)
        self._means.update(((action, outcome), mean) for action, outcome, mean in stored.means)
        self._estimates.update(
            ((action, outcome), value) for action, outcome, value in stored.applied
        )
        self._pending_keys = dict.fromkeys(stored.pending)
        self._steps_since_update = stored.steps_since_update
        used_keys = {*self._estimates, *self._pending_keys}
        if not used_keys <= self._means.keys() <= self.interactions.proclivities.keys():
            raise ValueError("stored field 'estimates' refers to an unknown interaction")
