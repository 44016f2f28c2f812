"""Primitives that step an invariance learner on a list of sensor values."""

from typing import Any

from pyimos.core.errors import InputError
from pyimos.learners.registry import takes_vectors
from pyimos_bridge.primitives.registry import register_primitive
from pyimos_bridge.state.agent import Agent


@register_primitive("sense", "list", reports="number")
def step_on_sensors(agent: Agent, sensor_values: list[Any]) -> Any:
    learner = _get_invariance_learner(agent)
    return learner.start(sensor_values) if learner.action is None else learner.step(sensor_values)


@register_primitive("sense-afresh", "list", reports="number")
def restart_on_sensors(agent: Agent, sensor_values: list[Any]) -> Any:
    return _get_invariance_learner(agent).start(sensor_values)


@register_primitive("reward-table", reports="list")
def get_reward_table(agent: Agent) -> Any:
    return _get_invariance_learner(agent).table


@register_primitive("reward", reports="number")
def get_reward(agent: Agent) -> Any:
    return _get_invariance_learner(agent).reward


@register_primitive("active-sensor", reports="number")
def get_active_sensor(agent: Agent) -> Any:
    return _get_invariance_learner(agent).active


@register_primitive("doubtful-rows", reports="list")
def list_doubtful_rows(agent: Agent) -> Any:
    return _get_invariance_learner(agent).doubtful.nonzero()[0]


def _get_invariance_learner(agent: Agent) -> Any:
    if not takes_vectors(agent.learner_instance):
        raise InputError(
            f'({agent.name}) has no invariance learner. Call imos:create "invariance" first.'
        )
    return agent.learner_instance
