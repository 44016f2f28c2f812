"""The sensory-invariance learner of Choe, Yang and Eng (2007), with a faster learning rule."""

import copy
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from pyimos.core.arrays import BoolArray, Float64Array, Int64Array
from pyimos.core.errors import (
    InputError,
    format_value,
    make_unknown_name_error,
    validate_integer,
    validate_number,
)
from pyimos.core.files import PathLike
from pyimos.core.random_streams import make_random_stream, validate_seed
from pyimos.learners.serialization import save_learner
from pyimos.vision import evidence, rules
from pyimos.vision.rules import ACTION_WEIGHTS, ENERGY, GAIN, NO_ACTION, RULES, RecordArray

MAX_SENSORS = MAX_ACTIONS = 1024
SOFTMAX_TEMPERATURE = 0.08
GEOMETRY_SOFTMAX_TEMPERATURE = 0.02

# Under the rule "channel", the most visited sensor biases any row with a lower relative count.
MIN_VISIT_RATIO = 1 / 6

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class _InvarianceState(msgspec.Struct):
    seed: int
    options: dict[str, Any]
    random_state: int = msgspec.field(name="random")
    frozen: bool
    steps: Count
    action: Count | None
    reward: float
    previous_response: list[float] = msgspec.field(name="seen")
    visits: list[Count]
    gain: list[list[float]]
    energy: list[list[float]]


class Invariance:
    """Learns the meaning of each sensor by finding the actions that keep it active.

    Parameters
    ----------
    sensors : int, default 8
        Length of a response, up to 1,024.
    actions : int, optional
        Number of actions, from 2 to 1,024. The default is twice `sensors`.
    rule : {"channel", "paper", "paper-soft", "delta"}, default "channel"
        Learning rule. With "channel", every sensor learns from every step. "paper" is the
        paper's equations 13 and 14, "paper-soft" is the same without a preference for the best
        action, and "delta" is the paper's delta rule.
    rate : float, optional
        Learning rate, from 0 to 1. The default is 1 for "channel" and 0.002 otherwise.
    momentum : float, optional
        Probability of repeating the last action. The default is 0.7 for "channel" and 0.3
        otherwise.
    geometry : bool, default False
        Assume that the actions are directions, evenly spaced in order around a circle. Requires
        the rule "channel" and an even number of actions.
    seed : int, default 0
        Seed of the learner's random stream.

    Raises
    ------
    InputError
        If a parameter is invalid.

    References
    ----------
    Choe, Yang and Eng (2007), Autonomous learning of the semantics of internal sensory states
    based on motor exploration. International Journal of Humanoid Robotics 4(2).
    """

    takes_vectors = True

    def __init__(
        self,
        sensors: int = 8,
        actions: int | None = None,
        *,
        rule: str = "channel",
        rate: float | None = None,
        momentum: float | None = None,
        geometry: bool = False,
        seed: int = 0,
    ) -> None:
        self.sensors = validate_integer("sensors", sensors, 1, MAX_SENSORS)
        actions = min(2 * self.sensors, MAX_ACTIONS) if actions is None else actions
        self.actions = validate_integer("actions", actions, 2, MAX_ACTIONS)
        if rule not in RULES:
            raise make_unknown_name_error("rule", rule, RULES)
        if geometry not in (True, False):
            raise InputError(f"geometry must be true or false, not {format_value(geometry)}.")
        if geometry and rule != "channel":
            raise InputError(f"geometry is an option of the rule 'channel', not of {rule!r}.")
        if geometry and self.actions % 2:
            raise InputError(
                f"geometry pairs opposite actions, so actions must be even, not {self.actions}."
            )
        default_rate, default_momentum = (1.0, 0.7) if rule == "channel" else (0.002, 0.3)
        rate = validate_number("rate", default_rate if rate is None else rate, 0, 1)
        momentum = validate_number(
            "momentum", default_momentum if momentum is None else momentum, 0, 1
        )

        self._state_record: RecordArray = np.zeros(1, rules.LEARNER_DTYPE)
        self._set_fields(rule=RULES.index(rule), rate=rate, momentum=momentum, geometry=geometry)
        self._set_fields(state=rules.BLANK_STATE, action=NO_ACTION)
        self._tables = np.zeros((3, self.sensors, self.actions))
        self._previous_response = np.zeros(self.sensors)
        self._visits = np.zeros(self.sensors, np.int64)
        self.reseed(seed)
        if rule != "channel":
            random, gain = make_random_stream("table", self.seed), self._tables[GAIN]
            gain.flat = [random.random() for _ in range(gain.size)]
            gain /= gain.sum(axis=1, keepdims=True)

    def start(self, response: ArrayLike) -> int:
        """Select an action without learning.

        Use it for a response that no action caused: the first, or one after a jump.

        Parameters
        ----------
        response : array_like of shape (sensors,)
            Current sensor values.

        Returns
        -------
        int
            Index of the next action.
        """
        return rules.process_response(*self.kernel_arrays, self._validate_response(response), False)

    def step(self, response: ArrayLike) -> int:
        """Learn from the outcome of the last action, and select the next action.

        Parameters
        ----------
        response : array_like of shape (sensors,)
            Sensor values after the last action.

        Returns
        -------
        int
            Index of the next action.

        Raises
        ------
        InputError
            If `start` has not been called, or `response` is invalid.
        """
        if self.action is None:
            raise InputError("Call start(response) before step: there is no action to learn from.")
        return rules.process_response(*self.kernel_arrays, self._validate_response(response), True)

    def freeze(self) -> None:
        """Stop learning, and select actions from the table."""
        self._set_fields(frozen=True)
        self._tables[ACTION_WEIGHTS] = self.table

    def thaw(self) -> None:
        """Resume learning after `freeze`."""
        self._set_fields(frozen=False)

    def reseed(self, seed: int) -> None:
        """Start a new random stream, so that a copy does not repeat its original's choices.

        Parameters
        ----------
        seed : int
            Seed of the new stream.
        """
        self.seed = validate_seed(seed)
        random_state = int(make_random_stream("learner", self.seed).random() * 2**53)
        self._set_fields(random_state=random_state)

    @property
    def table(self) -> Float64Array:
        """The weight of each action (column) for each sensor (row). Rows sum to 1."""
        scores = self._compute_scores()
        if self.rule == "channel":
            uses_geometry = self._get_field("geometry")
            temperature = GEOMETRY_SOFTMAX_TEMPERATURE if uses_geometry else SOFTMAX_TEMPERATURE
            weights = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
        else:
            weights = scores.clip(min=0)
            weights[~weights.any(axis=1)] = 1
        table: Float64Array = weights / weights.sum(axis=1, keepdims=True)
        return table

    @property
    def visits(self) -> Int64Array:
        """For each sensor, the number of learning steps that began with it the most active."""
        return self._visits.copy()

    @property
    def doubtful(self) -> BoolArray:
        """Mask of the table rows with too few `visits`, or whose best action is uncertain.

        With twice as many actions as sensors, as in a gaze, each sensor is expected to have best
        actions of its own.
        """
        rate = self._get_field("rate")
        visits: Float64Array = self._visits * rate
        has_gaze_layout = self.actions == 2 * self.sensors > 2
        if self.rule != "channel":
            is_rare = visits < 2  # the random initial row has a weight of 1
            return is_rare | (has_gaze_layout & evidence.find_rows_sharing_moves(self.table))
        gain, energy = self._tables[GAIN], self._tables[ENERGY]
        # A response has unit length, so each step adds `rate` to its action's total energy.
        step_counts = energy.sum(axis=0) / (rate or 1) + 1e-12
        mask = evidence.find_chance_rows(gain / np.maximum(energy, 1e-300), step_counts)
        if has_gaze_layout:
            mask |= evidence.find_contested_rows(self._compute_scores(), step_counts)
        else:
            mask |= visits < MIN_VISIT_RATIO * visits.max()
        return mask | (visits < 2 * self.actions)

    @property
    def rule(self) -> str:
        """Name of the rule for learning and action selection."""
        return RULES[int(self._get_field("rule"))]

    @property
    def options(self) -> dict[str, Any]:
        """The constructor's keyword arguments, except `seed`."""
        parameters = {name: self._get_field(name) for name in ("rate", "momentum", "geometry")}
        return {"sensors": self.sensors, "actions": self.actions, "rule": self.rule, **parameters}

    @property
    def frozen(self) -> bool:
        """Whether learning is stopped and actions are selected from the table."""
        return bool(self._get_field("frozen"))

    @property
    def explores(self) -> bool:
        """Whether action selection ignores the table, as "channel" does unless frozen."""
        return self.rule == "channel" and not self.frozen

    @property
    def steps(self) -> int:
        """Number of steps taken while learning."""
        return int(self._get_field("steps"))

    @property
    def active(self) -> int:
        """Index of the most active sensor (the paper's state), or -1 for a blank response."""
        return int(self._get_field("state"))

    @property
    def action(self) -> int | None:
        """The action that awaits its response, or None before `start`."""
        action = int(self._get_field("action"))
        return None if action == NO_ACTION else action

    @property
    def reward(self) -> float:
        """Cosine similarity of the responses before and after the last action, from -1 to 1."""
        return float(self._get_field("reward"))

    @property
    def kernel_arrays(self) -> tuple[RecordArray, Float64Array, Float64Array, Int64Array]:
        # Internal: the first arguments of `rules.process_response`, which modifies them.
        return self._state_record, self._tables, self._previous_response, self._visits

    def copy(self) -> Self:
        """Return an independent learner with the same state, including its random stream.

        Returns
        -------
        Invariance
        """
        clone = copy.copy(self)
        clone._state_record, clone._tables = self._state_record.copy(), self._tables.copy()
        clone._previous_response = self._previous_response.copy()
        clone._visits = self._visits.copy()
        return clone

    def save(self, path: PathLike) -> None:
        """Write the learner to a file that `pyimos.load` reads.

        Parameters
        ----------
        path : path-like
            Destination file.
        """
        save_learner(self, path)  # type: ignore[arg-type]

    def state(self) -> dict[str, Any]:
        """Return the complete state of the learner.

        Returns
        -------
        dict
            JSON-compatible data for `from_state`.
        """
        return {
            "seed": self.seed,
            "options": self.options,
            "action": self.action,
            "random": self._get_field("random_state"),
            "frozen": self.frozen,
            "steps": self.steps,
            "reward": self.reward,
            "seen": self._previous_response.tolist(),
            "visits": self._visits.tolist(),
            "gain": self._tables[GAIN].tolist(),
            "energy": self._tables[ENERGY].tolist(),
        }

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """Restore a learner.

        Parameters
        ----------
        state : dict
            Data returned by `Invariance.state`.

        Returns
        -------
        Invariance
        """
        saved = msgspec.convert(state, _InvarianceState)
        learner = cls(seed=saved.seed, **saved.options)
        tables = np.array([saved.gain, saved.energy])
        shape = learner.sensors, learner.actions
        if tables.shape != (2, *shape) or len(saved.visits) != learner.sensors:
            raise InputError(
                f"Stored fields 'gain' and 'energy' must have shape {shape}, and 'visits' must "
                f"have length {learner.sensors}."
            )
        if not rules.is_bounded(tables.ravel()) or min(map(min, saved.energy)) < 0:
            raise InputError(
                "Stored fields 'gain' and 'energy' must be finite, and 'energy' non-negative."
            )
        if saved.action is not None and saved.action >= learner.actions:
            raise InputError(
                f"Stored field 'action' must be less than {learner.actions}, not {saved.action}."
            )
        learner._tables[GAIN], learner._tables[ENERGY] = tables
        learner._previous_response[:] = learner._validate_response(saved.previous_response)
        learner._visits[:] = saved.visits
        learner._set_fields(
            random_state=saved.random_state,
            steps=saved.steps,
            reward=saved.reward,
            state=rules.find_active_sensor(learner._previous_response),
            action=NO_ACTION if saved.action is None else saved.action,
        )
        if saved.frozen:
            learner.freeze()
        return learner

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        return f"<Invariance({options}) after {self.steps:,} steps>"

    def _compute_scores(self) -> Float64Array:
        scores = np.empty((self.sensors, self.actions))
        rules.write_scores(self._state_record, self._tables, scores)
        return scores

    def _get_field(self, name: str) -> Any:
        return self._state_record[name].item()

    def _set_fields(self, **values: Any) -> None:
        for name, value in values.items():
            self._state_record[name] = value

    def _validate_response(self, response: ArrayLike) -> Float64Array:
        """Return `response` as a new float64 array, which a kernel may modify."""
        try:
            values = np.asarray(response).astype(np.float64, casting="same_kind")
        except (TypeError, ValueError) as error:
            raise InputError(f"response must be numbers, not {format_value(response)}.") from error
        if values.shape != self._previous_response.shape:
            raise InputError(
                f"response must be a list of {self.sensors} numbers, one for each sensor, "
                f"not {format_value(response)}."
            )
        if not rules.is_bounded(values):
            raise InputError(f"response must be finite numbers, not {format_value(response)}.")
        return values
