"""Gymnasium, both ways. Importing this registers each built-in world, as pyimos/Corridor-v0."""

from pyimos.core.errors import PyimosError
from pyimos.worlds.catalog import WORLDS

try:
    import gymnasium
except ImportError as error:
    raise PyimosError(
        f'Gymnasium is not installed ({error}). Run: pip install "pyimos[gym]"'
    ) from error

from pyimos.gym.environment import WorldEnv
from pyimos.gym.world import GymWorld

__all__ = ["GymWorld", "WorldEnv"]

# A life has no end of its own, and most training and evaluation loops wait for one.
EPISODE_STEPS = 3000

for _name in WORLDS.built_in:
    gymnasium.register(
        f"pyimos/{_name.title().replace('-', '')}-v0",
        "pyimos.gym.environment:WorldEnv",
        max_episode_steps=EPISODE_STEPS,
        kwargs={"world": _name},
    )
