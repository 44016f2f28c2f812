"""A learner's greedy policy, distilled into a decision tree that a person can read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from pyimos.core.arrays import BoolArray, Float64Array
from pyimos.core.errors import InputError, format_value, validate_integer
from pyimos.core.numerics import limit_to_one_thread
from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.observations import (
    Scalar,
    list_sensor_types,
    normalize_actions,
    normalize_observation,
    require_sensor_types,
)
from pyimos.learners.observing import DecisionSample
from pyimos.learners.policy_conditions import build_columns, format_conjunction
from pyimos.learners.policy_tree import Node, TreeFitter

if TYPE_CHECKING:
    import pandas as pd

A = TypeVar("A")

DEFAULT_MAX_LEAVES = 24
MAX_LEAVES = 128
MAX_CONDITIONS = 1200


class FitLimits(NamedTuple):
    """Bounds on the duration of a fit, however many sensors and actions there are."""

    samples: int
    sample_cells: int  # samples × (sensors + actions)
    condition_cells: int  # samples × candidate conditions


DEFAULT_LIMITS = FitLimits(10_000, 400_000, 6_000_000)
INTERACTIVE_LIMITS = FitLimits(1000, 12_000, 250_000)  # for a call that blocks NetLogo


class Rule(NamedTuple):
    """A leaf of a policy's tree."""

    condition: str
    actions: list[Scalar]  # best first, as far as the samples need; empty if all are equal
    share: float  # of the decisions


class Policy:
    """A decision tree that approximates a learner's greedy policy, from `distill_policy`.

    Attributes
    ----------
    rules : list of Rule
        The `condition`, ranked `actions` and `share` of decisions of each leaf, most used first.
        Exactly one condition holds for any observation.
    importance : dict
        By sensor name, highest first: its share of the value that the tree loses when one sensor
        at a time is shuffled.
    agreement : float
        The fraction of the sampled decisions in which the tree takes one of the best actions.
    retained_advantage : float
        The tree's advantage over a random action as a fraction of the learner's, by the learner's
        values on the sampled decisions. It does not replace a run of the model.
    """

    def __init__(
        self,
        samples: Sequence[DecisionSample],
        sensor_names: list[str],
        max_leaves: int,
        max_conditions: int,
    ) -> None:
        self.sensor_names, self.sample_count = sensor_names, len(samples)
        self._sensor_types = list_sensor_types(samples[0].observation)
        self._random = Random(0)
        self._actions, regrets, availability = _tabulate_regrets(samples)
        self._is_indifferent = not regrets.any() and len(self._actions) > 1
        columns = build_columns([sample.observation for sample in samples])
        fitter = TreeFitter(columns, regrets, availability, max_conditions)
        self.root = fitter.fit_tree(max_leaves)
        tree_regrets = fitter.compute_regrets(self.root, columns, self.root.rows)
        self.agreement = float(np.mean(tree_regrets == 0))
        self.retained_advantage = float(1 - tree_regrets.sum() / (fitter.mean_regrets.sum() or 1))
        self.rules = self._list_rules(availability)
        self.importance = self._measure_importance(fitter, columns, tree_regrets.sum())

    def choose_action(self, observation: Any, actions: Sequence[A]) -> A:
        """Return the best-ranked item of `actions`, or a random one if none is ranked.

        Parameters
        ----------
        observation : str, float, bool or sequence of these
            The sensor values, as for `Agent.choose_action`.
        actions : sequence of str, float or bool
            The available actions.

        Returns
        -------
        str, float or bool
            An item of `actions`.
        """
        values = normalize_observation(observation)
        require_sensor_types(values, self._sensor_types)
        keys = _list_action_keys(normalize_actions(actions))
        node = self.root
        while node.condition is not None:
            node = node.children[0 if node.condition.evaluate(values) else 1]
        for key in _list_action_keys(self.get_ranking(node)):
            if key in keys:
                return actions[keys.index(key)]
        return choose_uniformly(self._random, actions)

    def to_frame(self) -> "pd.DataFrame":
        """Return the rules as a table.

        Returns
        -------
        pandas.DataFrame
            The columns are `condition`, `action` (None for any), `fallbacks` (the actions to try
            if that is unavailable) and `share`. Its `attrs` hold `importance`, `agreement` and
            `retained_advantage`.
        """
        import pandas as pd

        actions = [rule.actions[0] if rule.actions else None for rule in self.rules]
        frame = pd.DataFrame(
            {
                "condition": [rule.condition for rule in self.rules],
                "action": pd.Series(actions, dtype=object),
                "fallbacks": [rule.actions[1:] for rule in self.rules],
                "share": [rule.share for rule in self.rules],
            }
        )
        frame.attrs = {
            name: getattr(self, name) for name in ("importance", "agreement", "retained_advantage")
        }
        return frame

    def get_ranking(self, leaf: Node) -> list[Scalar]:
        # All sampled actions, best first, or none if the learner values them equally.
        return [] if self._is_indifferent else [self._actions[code] for code in leaf.ranking]

    def _list_rules(self, availability: BoolArray) -> list[Rule]:
        rules = []
        for leaf, path in self.root.iterate_leaves():
            positions = np.unique(availability[leaf.rows][:, leaf.ranking].argmax(axis=1))
            ranking = self.get_ranking(leaf)
            actions = [ranking[position] for position in positions] if ranking else []
            condition = format_conjunction(path, self.sensor_names)
            rules.append(Rule(condition, actions, len(leaf.rows) / self.sample_count))
        return sorted(rules, key=lambda rule: -rule.share)

    def _measure_importance(
        self, fitter: TreeFitter, columns: list[Any], regret: float
    ) -> dict[str, float]:
        conditions = {condition for _, path in self.root.iterate_leaves() for condition, _ in path}
        permutation = np.random.default_rng(0).permutation(self.sample_count)
        losses = np.zeros(len(columns))
        for sensor in {sensor for condition in conditions for sensor in condition.sensors}:
            shuffled = [*columns[:sensor], columns[sensor][permutation], *columns[sensor + 1 :]]
            shuffled_regret = fitter.compute_regrets(self.root, shuffled, self.root.rows).sum()
            losses[sensor] = max(0, shuffled_regret - regret)
        shares = zip(self.sensor_names, (losses / (losses.sum() or 1)).tolist(), strict=True)
        return dict(sorted(shares, key=lambda item: -item[1]))


def distill_policy(
    learner: Any, sensor_names: Iterable[str] | None = None, *, max_leaves: int = DEFAULT_MAX_LEAVES
) -> Policy:
    """Fit a small decision tree to what a learner would choose. The learner is not changed.

    The tree minimises the value lost against the best available action, on up to 10,000 of the
    learner's decisions. It tests thresholds, booleans, strings and which of two sensors is larger.

    Parameters
    ----------
    learner : object
        A learner that has chosen from observations, such as ``agent.learner`` or a loaded one.
    sensor_names : iterable of str, optional
        A name for each sensor. The defaults are ``observation[0]`` and so on.
    max_leaves : int, default 24
        The maximum number of rules, up to 128. The tree has fewer where they suffice.

    Returns
    -------
    Policy
        The tree, its rules and the importance of each sensor.

    Raises
    ------
    InputError
        If the learner has not chosen from observations, or `sensor_names` does not match them.
    """
    max_leaves = validate_integer("max_leaves", max_leaves, 1, MAX_LEAVES)
    policy = fit_policy(learner, sensor_names, max_leaves=max_leaves)
    if policy is None:
        raise InputError(
            "learner has made no decision from an observation, so it has no policy. "
            "Train it with imos:choose-action or Agent.choose_action first."
        )
    return policy


def fit_policy(
    learner: Any,
    sensor_names: Iterable[str] | None = None,
    *,
    max_leaves: int = DEFAULT_MAX_LEAVES,
    limits: FitLimits = DEFAULT_LIMITS,
) -> Policy | None:
    """Return the result of `distill_policy`, or None if `learner` has no decisions to sample."""
    if not hasattr(learner, "sample_decisions"):
        return None
    sensor_types = learner.encoder.sensor_types or []
    cell_count = max(1, len(sensor_types) + len(learner.encoder.actions))
    samples = learner.sample_decisions(min(limits.samples, limits.sample_cells // cell_count))
    if not samples:
        return None
    if sensor_names is None:
        sensor_names = _list_default_names(learner, sensor_types)
    names = _validate_sensor_names(sensor_names, len(sensor_types))
    max_conditions = min(MAX_CONDITIONS, limits.condition_cells // len(samples))
    with limit_to_one_thread():
        return Policy(samples, names, max_leaves, max_conditions)


def _list_default_names(learner: Any, sensor_types: list[str]) -> list[str]:
    # Through `step`, the observation is the last `history` actions and outcomes.
    history = getattr(learner, "options", {}).get("history", 0)
    has_interactions = bool(getattr(learner, "interactions", ()))
    if has_interactions and sensor_types == ["string"] * 2 * history:
        ages = range(history, 0, -1)
        return [f"{name}[t-{age}]" for age in ages for name in ("action", "outcome")]
    return [f"observation[{index}]" for index in range(len(sensor_types))]


def _validate_sensor_names(sensor_names: Any, sensor_count: int) -> list[str]:
    is_list = isinstance(sensor_names, Iterable) and not isinstance(sensor_names, str)
    names = list(sensor_names) if is_list else []
    if not is_list or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(
            f"sensor_names must be a list of non-empty strings, not {format_value(sensor_names)}."
        )
    if len(names) != sensor_count:
        raise InputError(
            f"sensor_names has length {len(names)}, but the learner's observations have length "
            f"{sensor_count}. Give one name for each sensor, in order."
        )
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"sensor_names repeats {format_value(name)}. Give distinct names.")
    return names


def _list_action_keys(actions: Iterable[Scalar]) -> list[tuple[bool, Scalar]]:
    return [(type(action) is bool, action) for action in actions]  # since True == 1


def _tabulate_regrets(
    samples: Sequence[DecisionSample],
) -> tuple[list[Scalar], Float64Array, BoolArray]:
    """Return the distinct actions, and their regret and availability by sample and action."""
    keys = _list_action_keys([action for sample in samples for action in sample.actions])
    codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
    rows = np.repeat(np.arange(len(samples)), [len(sample.actions) for sample in samples])
    values = np.full((len(samples), len(codes)), -np.inf)
    values[rows, [codes[key] for key in keys]] = [
        value for sample in samples for value in sample.values
    ]
    availability = values > -np.inf
    regrets = np.where(availability, values.max(axis=1, keepdims=True) - values, 0)
    # An integral number reads better as an int, and is equal to the float.
    actions = [int(a) if type(a) is float and a.is_integer() else a for _, a in codes]
    return actions, regrets, availability
