"""Primitives that create, step, copy, save and load a learner."""

from typing import Any

from pyimos.core.random_streams import validate_seed
from pyimos.learners import serialization
from pyimos.learners.seeding import reseed_learner
from pyimos_bridge.errors import PartialFailureError
from pyimos_bridge.primitives.options import parse_options
from pyimos_bridge.primitives.registry import register_primitive
from pyimos_bridge.state.agent import Agent, LearnerSpec
from pyimos_bridge.state.workspace_state import WorkspaceState


@register_primitive("init", "number", "number")
def create_legacy_learner(agent: Agent, threshold: float, max_length: float) -> None:
    """Create an IMOS learner with the behaviour of the 2011 extension."""
    option_pairs = [["threshold", threshold], ["max-length", max_length], ["ties", "first"]]
    options = parse_options(option_pairs) | {"keep_first_proclivity": True}
    agent.create_learner(LearnerSpec("imos", 0, options))


@register_primitive("create", "string", "list", uses_seed=True)
def create_learner(agent: Agent, default_seed: int, name: str, option_pairs: list[Any]) -> None:
    options = parse_options(option_pairs)
    seed = validate_seed(options.pop("seed", default_seed))
    agent.create_learner(LearnerSpec(name, seed, options))


@register_primitive("interaction", "string", "string", "number")
def declare_interaction(agent: Agent, action: str, outcome: str, proclivity: float) -> None:
    agent.declare_interaction(action, outcome, proclivity)


@register_primitive("revalue", "string", "string", "number")
def revalue_interaction(agent: Agent, action: str, outcome: str, proclivity: float) -> None:
    agent.revalue_interaction(action, outcome, proclivity)


@register_primitive("start", reports="string")
def start_learner(agent: Agent) -> str:
    return agent.start()


@register_primitive(
    "next-action",
    "string",
    "number",
    reports="string",
    default_input_count=1,
    min_input_count=1,
    uses_watched_values=True,
)
def step_learner(
    agent: Agent, watched_values: list[Any], outcome: str, proclivity: float | None = None
) -> str:
    return agent.step(outcome, proclivity, watched_values)


@register_primitive(
    "step", "string", "number", reports="list", min_input_count=1, uses_watched_values=True
)
def start_or_step_learner(
    agent: Agent, watched_values: list[Any], outcome: str, proclivity: float | None = None
) -> tuple[str, str]:
    """Return the next action and the label of the enacted interaction, as in 2011."""
    if agent.log is None:
        return agent.start(), ""
    label = agent.start() + outcome
    return agent.step(outcome, proclivity, watched_values), label


@register_primitive(
    "step-all", "agentset", "reads", "writes", uses_state=True, uses_watched_values=True
)
def step_agentset(
    state: WorkspaceState,
    caller: Agent,
    watched_rows: list[list[Any]],
    agent_keys: list[int],
    outcomes: list[Any],
) -> list[str]:
    agents = state.agents
    actions: list[str] = []
    try:
        for key, outcome, watched_values in zip(agent_keys, outcomes, watched_rows, strict=True):
            agent = agents[key]
            if agent.log is None:
                actions.append(agent.start())
            elif type(outcome) is list and len(outcome) == 2:  # [outcome proclivity]
                actions.append(agent.step(outcome[0], outcome[1], watched_values))
            else:
                actions.append(agent.step(outcome, None, watched_values))
    except Exception as error:
        error.add_note(f"The step failed for ({agents[agent_keys[len(actions)]].name}).")
        raise PartialFailureError(actions) from error
    return actions


@register_primitive("inherit", "agent", uses_state=True, uses_seed=True, ends_dead_episodes=True)
def inherit_learner(state: WorkspaceState, agent: Agent, seed: int, parent_key: int) -> None:
    parent = state.agents[parent_key]
    if parent.learner_spec is not None and not parent.declared_interactions:
        agent.create_learner(parent.learner_spec._replace(seed=seed))
        return
    clone = serialization.deserialize_learner(serialization.serialize_learner(parent.learner))
    reseed_learner(clone, seed)
    agent.set_learner(clone, parent.interactions)


@register_primitive("save", "path", ends_dead_episodes=True)
def save_learner(agent: Agent, path: str) -> None:
    serialization.save_learner(agent.learner, path)


@register_primitive("load", "path", uses_seed=True)
def load_learner(agent: Agent, seed: int, path: str) -> None:
    learner = serialization.load(path)
    reseed_learner(learner, seed)
    agent.set_learner(learner)


@register_primitive("resume", "path")
def resume_learner(agent: Agent, path: str) -> None:
    agent.set_learner(serialization.load(path))
