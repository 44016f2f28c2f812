"""The primitives of the observation-first interface."""

from typing import Any

from pyimos.core.errors import InputError
from pyimos_bridge.primitives.registry import REPEAT_REQUEST, register_primitive
from pyimos_bridge.state.agent import Agent
from pyimos_bridge.state.workspace_state import WorkspaceState


@register_primitive(
    "choose-action",
    "observation",
    "actions",
    reports="any",
    may_use_seed=True,
    uses_watched_values=True,
    keeps_learner=True,
    is_decision=True,
)
def choose_action(
    agent: Agent, watched_values: list[Any], seed: int | None, observation: Any, actions: list[Any]
) -> Any:
    if agent.decider is None:
        if seed is None and not agent.has_learner:
            return REPEAT_REQUEST
        agent.start_deciding(agent.make_decider(seed))
    return agent.choose_action(observation, actions, watched_values)


@register_primitive("add-reward", "number", keeps_learner=True, is_deferrable=True)
def add_reward(agent: Agent, reward: float | None) -> None:
    if reward is None:  # JSON has no such numbers
        raise InputError("reward must be a finite number, not NaN or infinity.")
    if agent.decider is not None:
        agent.decider.add_reward(reward)


@register_primitive("end-episode", uses_watched_values=True, keeps_learner=True)
def end_episode(agent: Agent, watched_values: list[Any]) -> None:
    agent.end_episode(watched_values)


@register_primitive(
    "share-learner", "string", uses_state=True, may_use_seed=True, is_idempotent=True
)
def share_learner(state: WorkspaceState, agent: Agent, seed: int | None, name: str) -> Any:
    from pyimos.learners.agent import require_shareable

    learner = state.shared_learners.get(name)
    if learner is None:
        if seed is None and not agent.has_learner:
            return REPEAT_REQUEST
        decider = agent.decider or agent.make_decider(seed)
        require_shareable(decider.learner)
        state.shared_learners[name] = decider.learner
        if agent.decider is None:
            agent.start_deciding(decider, name)
    elif learner is not agent.learner_instance:
        agent.set_learner(learner)
        agent.start_deciding(agent.make_decider(), state.find_shared_name(learner))
    return None


@register_primitive(
    "set-learning", "boolean", uses_state=True, may_end_dead_episodes=True, keeps_learner=True
)
def set_learning(
    state: WorkspaceState, agent: Agent, has_ended_episodes: bool | None, enabled: bool
) -> Any:
    learner = agent.learner_instance
    # A shared learner must first learn the deaths so far. Many models call this at every step.
    is_change = getattr(learner, "frozen", None) is enabled
    if is_change and not has_ended_episodes and state.find_shared_name(learner) is not None:
        return REPEAT_REQUEST
    agent.set_learning(enabled)
    return None
