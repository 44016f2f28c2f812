"""A built-in world as a Gymnasium environment."""

from itertools import product
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

from pyimos.core.errors import InputError, format_value, make_unknown_name_error
from pyimos.core.files import PathLike
from pyimos.gym.rendering import render_image, render_text
from pyimos.worlds.catalog import make_world
from pyimos.worlds.embedded import EmbeddedWorld
from pyimos.worlds.eyes import FEATURES
from pyimos.worlds.protocol import split_result
from pyimos.worlds.rooms import Room

INITIAL_OUTCOME = ""  # the observation before the first action


class WorldEnv(gymnasium.Env[Any, Any]):
    """A built-in world as an environment, in which an episode is a life.

    The observation is the last outcome, and the reward is its proclivity.

    Parameters
    ----------
    world : str or path, default "corridor"
        A built-in world's name, or a map.
    render_mode : {"ansi", "rgb_array"}, optional
        The format that `render` returns.
    **options
        The world's options.

    Attributes
    ----------
    actions, outcomes : list of str
        The label of each action and of each observation.
    world : World
        The current world, which each reset replaces.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self, world: PathLike = "corridor", *, render_mode: str | None = None, **options: Any
    ) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise make_unknown_name_error("render_mode", render_mode, self.metadata["render_modes"])
        if "seed" in options:
            raise InputError("Pass seed to reset(), not to the constructor.")
        self.render_mode = render_mode
        self._world_name, self._options = world, options
        self.world = self._make_world(0, {})
        self.actions = self.world.interactions.actions
        self.outcomes = _list_outcomes(self.world)
        self.action_space = Discrete(len(self.actions))
        self.observation_space = Discrete(len(self.outcomes))
        self._action_labels = dict(enumerate(self.actions))
        self._observation_indices = {outcome: index for index, outcome in enumerate(self.outcomes)}
        self._last_interaction = "", INITIAL_OUTCOME, 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Start the life that `pyimos.run` has for this seed. `options` apply to it only."""
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(2**63))
        world = self._make_world(seed, options or {})
        if _list_outcomes(world) != self.outcomes:
            raise InputError(
                f"options={format_value(options)} changes the outcomes. Pass it to gymnasium.make."
            )
        self.close()
        self.world = world
        self._last_interaction = "", INITIAL_OUTCOME, 0.0
        return self._observation_indices[INITIAL_OUTCOME], self._build_info(INITIAL_OUTCOME)

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        try:
            label = self._action_labels[action.__index__()]
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                f"action must be an integer from 0 to {len(self.actions) - 1}, for "
                f"{' '.join(self.actions)}, not {format_value(action)}."
            ) from None
        outcome, proclivity = split_result(self.world.enact(label))
        if proclivity is None:
            proclivity = self.world.compute_proclivity(label, outcome)
        self._last_interaction = label, outcome, proclivity
        return (
            self._observation_indices[outcome],
            proclivity,
            False,
            False,
            self._build_info(outcome),
        )

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        action, outcome, proclivity = self._last_interaction
        caption = f"{action}{outcome}  {proclivity:+g}" if action else ""
        return (render_text if self.render_mode == "ansi" else render_image)(self.world, caption)

    def close(self) -> None:
        if hasattr(self.world, "close"):
            self.world.close()

    def _make_world(self, seed: int, options: dict[str, Any]) -> Any:
        world = make_world(self._world_name, seed=seed, **(self._options | options))
        if not isinstance(world, EmbeddedWorld):
            raise InputError(f"world must be built in, not {format_value(self._world_name)}.")
        return world

    def _build_info(self, outcome: str) -> dict[str, Any]:
        return dict(zip(self.world.columns, self.world.observe(), strict=True), outcome=outcome)


def _list_outcomes(world: EmbeddedWorld) -> list[str]:
    """List every possible outcome, including the undeclared ones that a room's eyes add."""
    outcomes = list(dict.fromkeys(outcome for _, outcome, _ in world.interactions))
    if isinstance(world, Room):
        eye_suffixes = ["|".join(symbols) for symbols in product([" ", *FEATURES], repeat=2)][1:]
        outcomes += [outcome + suffix for suffix in eye_suffixes for outcome in outcomes]
    return [INITIAL_OUTCOME, *outcomes]
