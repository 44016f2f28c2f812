"""The primitive that classifies a life's strategy, for use as a BehaviorSpace metric."""

from typing import Any

from pyimos.core.errors import InputError, format_value
from pyimos_bridge.primitives.registry import register_primitive
from pyimos_bridge.state.agent import Agent


@register_primitive("strategy", "list", reports="string")
def classify_strategy(agent: Agent, history: list[Any]) -> str:
    import pandas as pd

    from pyimos.analysis.strategies import strategies

    for item in history:
        if not isinstance(item, list) or list(map(type, item)) != [str, str, float]:
            raise InputError(
                f"Each item of history must be [action outcome xcor], not {format_value(item)}."
            )
    if not history:
        return "none"
    trace = pd.DataFrame(history, columns=["action", "outcome", "x"])
    return str(strategies(trace.assign(step=trace.index + 1, proclivity=0.0))["strategy"].iloc[0])
