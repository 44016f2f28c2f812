"""Worlds with no space, where only the order of two actions matters."""

from typing import ClassVar

from pyimos.worlds.embedded import EmbeddedWorld, Proclivities


class SequenceWorld(EmbeddedWorld):
    """Actions a and b give t at one position in a run of the same action, and otherwise f."""

    REWARDED_RUN_LENGTH: ClassVar[int]
    REWARD: ClassVar[float] = 1

    def __init__(self, *, proclivities: Proclivities = (), noise: float = 0, seed: int = 0) -> None:
        super().__init__(dict.fromkeys("ab", (self.REWARD, -1)), proclivities, noise, seed)
        self._last_action: str | None = None
        self._run_length = 0

    def enact(self, action: str) -> str:
        self.validate_action(action)
        is_first_step = self._last_action is None
        self._run_length = self._run_length + 1 if action == self._last_action else 1
        self._last_action = action
        return self.encode_outcome(
            self._run_length == self.REWARDED_RUN_LENGTH and not is_first_step
        )


class Alternate(SequenceWorld):
    """Rewarded when the action changes.

    Map: none.
    Interactions: a and b, t (+1) or f (−1).
    Expected behaviour: IMOS alternates within a few steps.
    Source: Georgeon's course on developmental learning.
    """

    REWARDED_RUN_LENGTH = 1


class SecondInARow(SequenceWorld):
    """Rewarded on exactly the second identical action in a row.

    Map: none.
    Interactions: a and b, t (+1) or f (−1).
    Expected behaviour: the optimum is a a b b, which breaks even.
    Source: Georgeon's course on developmental learning.
    """

    REWARDED_RUN_LENGTH = 2


class ThirdInARow(SequenceWorld):
    """Rewarded on exactly the third identical action in a row.

    Map: none.
    Interactions: a and b, t (+2) or f (−1).
    Expected behaviour: the optimum is a a a b b b, which breaks even.
    Source: Georgeon's course on developmental learning.
    """

    REWARDED_RUN_LENGTH = 3
    REWARD = 2
