"""The registry of primitives. The jar holds only their signatures, so a new one needs no Java."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from pyimos_bridge.state.workspace_state import WorkspaceState

Function = TypeVar("Function", bound=Callable[..., Any])

# Type name -> bit mask in org.nlogo.core.Syntax.
SYNTAX_MASKS = {
    "number": 1,
    "boolean": 2,
    "string": 4,
    "path": 4,  # a string, resolved against the model's directory
    "list": 8,
    "any": 1 | 2 | 4 | 8 | 128,
    # The extension rejects an agent in these at run time, where `carefully` can catch the error.
    "observation": 8191,  # a string, number or boolean, or a list of them
    "actions": 8,  # a list of strings, numbers and booleans
    "agent": 256 | 512 | 1024,  # passed as the agent's key
    "agentset": 16 | 32 | 64,  # passed as a list of keys
    "reads": 2097152,  # a variable of the agentset's agents, passed as a list of values
    "writes": 2097152,  # a variable of the agentset's agents, assigned from the returned list
}
REPEATABLE_MASK = 262144
REPEAT_REQUEST = ()  # the result that makes the extension repeat a call


class PrimitiveSignature(NamedTuple):
    """One row of the jar's table of primitives. The extension reads the fields by index."""

    name: str
    input_types: tuple[str, ...]
    input_masks: list[int]
    result_mask: int  # 0 for a command
    default_input_count: int
    min_input_count: int
    flags: list[str]


class Primitive(NamedTuple):
    function: Callable[..., Any]
    signature: PrimitiveSignature
    uses_state: bool

    def bind_state(self, state: WorkspaceState) -> Callable[..., Any]:
        """Return a function of the calling agent and the inputs."""
        return partial(self.function, state) if self.uses_state else self.function


_registered_primitives: dict[str, Primitive] = {}


def register_primitive(
    name: str,
    *input_types: str,
    reports: str | None = None,
    default_input_count: int | None = None,
    min_input_count: int | None = None,
    uses_state: bool = False,
    uses_seed: bool = False,
    may_use_seed: bool = False,
    uses_watched_values: bool = False,
    prunes_dead_agents: bool = False,
    ends_dead_episodes: bool = False,
    may_end_dead_episodes: bool = False,
    is_decision: bool = False,
    is_deferrable: bool = False,
    is_idempotent: bool = False,
    keeps_learner: bool = False,
) -> Callable[[Function], Function]:
    """Return a decorator that registers a function of the calling `Agent` and the inputs.

    Parameters
    ----------
    name : str
        The primitive's name, without "imos:".
    *input_types : str
        A key of `SYNTAX_MASKS` for each input.
    reports : str, optional
        The type of a reporter's result. Omit it for a command.
    default_input_count, min_input_count : int, optional
        The number of inputs without parentheses, and the minimum with parentheses.
        Both default to ``len(input_types)``.
    uses_state : bool, default False
        Pass the `WorkspaceState` before the agent.
    uses_seed : bool, default False
        Pass a seed from NetLogo's random generator before the inputs.
    may_use_seed : bool, default False
        Pass None as that seed, and draw one only if the function returns `REPEAT_REQUEST`.
    uses_watched_values : bool, default False
        Pass the values of the trace's columns before the inputs.
    prunes_dead_agents : bool, default False
        Remove dead agents from the state before the call.
    ends_dead_episodes : bool, default False
        Also end their episodes. A monitor must not, since that changes what a learner knows.
    may_end_dead_episodes : bool, default False
        Pass None before the inputs. If the function returns `REPEAT_REQUEST`, end those episodes,
        which takes a scan of all agents, and pass True.
    is_decision : bool, default False
        End the episodes of dead agents at a tick's first call, and once per turtle count calls.
    is_deferrable : bool, default False
        Send the command with the next request. It must accept any number up to 1e15 in magnitude.
    is_idempotent : bool, default False
        Skip a command that repeats the caller's last one, if all since have `keeps_learner`.
    keeps_learner : bool, default False
        The function never replaces a learner that the caller has.
    """
    input_masks = [SYNTAX_MASKS[input_type] for input_type in input_types]
    if min_input_count is not None:
        input_masks[-1] |= REPEATABLE_MASK
    flags = {
        "draws": uses_seed,
        "may-draw": may_use_seed,
        "observes": uses_watched_values,
        "counts": prunes_dead_agents,
        "ends-episodes": ends_dead_episodes,
        "may-end-episodes": may_end_dead_episodes,
        "decides": is_decision,
        "deferrable": is_deferrable,
        "idempotent": is_idempotent,
        "keeps-learner": keeps_learner,
    }
    signature = PrimitiveSignature(
        name,
        input_types,
        input_masks,
        SYNTAX_MASKS[reports] if reports else 0,
        len(input_types) if default_input_count is None else default_input_count,
        len(input_types) if min_input_count is None else min_input_count,
        [flag for flag, is_set in flags.items() if is_set],
    )

    def register_function(function: Function) -> Function:
        _registered_primitives[name] = Primitive(function, signature, uses_state)
        return function

    return register_function


@cache
def load_primitives() -> dict[str, Primitive]:
    """Import every module of this package, and return the primitives sorted by name."""
    package = importlib.import_module("pyimos_bridge.primitives")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return dict(sorted(_registered_primitives.items()))
