"""Read-only reporters for monitors, plots and BehaviorSpace metrics."""

import itertools
from typing import Any

from pyimos.core.errors import validate_integer
from pyimos.learners.planner.transition import TRANSITION_COLUMNS
from pyimos_bridge.primitives.registry import register_primitive
from pyimos_bridge.state.agent import MAX_RECENT_STEPS, Agent
from pyimos_bridge.state.workspace_state import WorkspaceState


@register_primitive("has-learner?", reports="boolean")
def has_learner(agent: Agent) -> bool:
    return agent.has_learner


@register_primitive("learner-count", reports="number", uses_state=True, prunes_dead_agents=True)
def count_learners(state: WorkspaceState, caller: Agent) -> int:
    return sum(agent.has_learner for agent in state.agents.values())


@register_primitive("interactions", reports="list")
def list_interactions(agent: Agent) -> list[Any]:
    return list(agent.interactions)


@register_primitive("age", reports="number")
def get_age(agent: Agent) -> int:
    agent.require_learner()
    return 0 if agent.log is None else agent.log.steps


@register_primitive("satisfaction", reports="number")
def compute_satisfaction(agent: Agent) -> float:
    return agent.total_proclivity / max(get_age(agent), 1)


@register_primitive("recent-satisfaction", "number", reports="number")
def compute_recent_satisfaction(agent: Agent, steps: float) -> float:
    step_count = min(validate_integer("steps", steps, 1, MAX_RECENT_STEPS), get_age(agent))
    proclivities = itertools.islice(reversed(agent.recent_proclivities), step_count)
    return sum(proclivities) / max(step_count, 1)


@register_primitive("intention", reports="list")
def get_intention(agent: Agent) -> list[Any]:
    intention = _get_learner_attribute(agent, "intention") or ()
    return [(action, outcome or "") for action, outcome in intention]


@register_primitive("expected", reports="string")
def get_expected_outcome(agent: Agent) -> str:
    return _get_learner_attribute(agent, "expected") or ""


@register_primitive("schema-count", reports="number")
def get_schema_count(agent: Agent) -> int:
    return _get_learner_attribute(agent, "schema_count") or 0


@register_primitive("strongest-schemas", "number", reports="list")
def list_strongest_schemas(agent: Agent, number: float) -> list[Any]:
    get_strongest = _get_learner_attribute(agent, "strongest")
    schema_count = validate_integer("number", number, 0, 10**9)
    return [] if get_strongest is None else list(get_strongest(schema_count))


@register_primitive("machine", reports="list")
def list_machine_transitions(agent: Agent) -> list[Any]:
    get_machine = _get_learner_attribute(agent, "machine")
    if get_machine is None:
        return []
    return list(get_machine()[list(TRANSITION_COLUMNS)].itertuples(index=False, name=None))


@register_primitive("machine-state", reports="number")
def get_machine_state(agent: Agent) -> int:
    get_machine = _get_learner_attribute(agent, "machine")
    state: int | None = None if get_machine is None else get_machine().attrs.get("state")
    return -1 if state is None else state


def _get_learner_attribute(agent: Agent, name: str) -> Any:
    """Return the learner's attribute `name`, or None if it is missing or not yet instantiated."""
    agent.require_learner()
    return getattr(agent.learner_instance, name, None)
