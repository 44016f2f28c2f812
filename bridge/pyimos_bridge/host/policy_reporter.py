"""Formatting a policy as a NetLogo reporter that needs no extension."""

import re
from collections.abc import Iterator

from pyimos.core.errors import InputError, format_value
from pyimos.learners.observations import Scalar
from pyimos.learners.policy import Policy
from pyimos.learners.policy_conditions import Condition
from pyimos.learners.policy_tree import Node
from pyimos_bridge.host.literals import literal

_NAME_PATTERN = re.compile(r"[^\W\d][\w?!.-]*")
# The keywords, and the names that the reporter's own code uses.
_RESERVED_NAMES = re.compile(
    r"to|to-report|end|breed|globals|extensions|observation|actions|true|false|nobody"
    r"|let|set|if|ifelse|item|sentence|foreach|member\?|report|one-of",
    re.IGNORECASE,
)


def format_reporter(policy: Policy, name: str = "choose-action") -> str:
    """Return a policy as NetLogo code, to be called in place of ``imos:choose-action``.

    Parameters
    ----------
    policy : Policy
        The result of `pyimos.distill_policy`. Its sensor names appear only in comments, so they
        can be the names of the model's variables.
    name : str, default "choose-action"
        The reporter's name.

    Returns
    -------
    str
        The procedure ``to-report name [ observation actions ]``, which needs no extension.

    Raises
    ------
    InputError
        If `name` is not a NetLogo identifier.
    """
    if not isinstance(policy, Policy):
        raise InputError(
            f"policy must be the result of pyimos.distill_policy, not {format_value(policy)}."
        )
    if not isinstance(name, str) or not _NAME_PATTERN.fullmatch(name):
        raise InputError(
            f"name must be a NetLogo identifier such as choose-move, not {format_value(name)}."
        )
    if _RESERVED_NAMES.fullmatch(name):
        raise InputError(f"name {name!r} is reserved in NetLogo or in the reporter. Use another.")
    # NetLogo refuses a local variable that has the name of anything else in the model.
    ranking, candidate = f"{name}-ranking", f"{name}-candidate"
    lines = [
        "; A decision tree that pyimos distilled from a learner. Each leaf ranks the actions.",
        f"; It takes the learner's best action in {policy.agreement:.0%} of "
        f"{policy.sample_count:,} sampled decisions.",
        f"to-report {name} [ observation actions ]",
    ]
    if len(policy.sensor_names) == 1:
        lines.append("  set observation (sentence observation)  ; a value, or a list of one")
    lines += [
        f"  let {ranking} []",
        *_format_node(policy, policy.root, ranking, "  "),
        f"  foreach {ranking} [ {candidate} ->",
        f"    if member? {candidate} actions [ report {candidate} ]",
        "  ]",
        "  report one-of actions",
        "end",
    ]
    return "\n".join(lines) + "\n"


def _format_node(policy: Policy, node: Node, variable: str, indent: str) -> Iterator[str]:
    if node.condition is None:
        actions = " ".join(map(_format_literal, policy.get_ranking(node)))
        share = len(node.rows) / policy.sample_count
        yield f"{indent}set {variable} [ {actions} ]  ; {share:.1%} of decisions"
        return
    comment = ""
    if policy.sensor_names[node.condition.sensor] != f"observation[{node.condition.sensor}]":
        # A line break would end the comment.
        comment = "  ; " + " ".join(node.condition.format_text(policy.sensor_names).split())
    yield f"{indent}ifelse {_format_condition(node.condition)} [{comment}"
    yield from _format_node(policy, node.children[0], variable, indent + "  ")
    yield f"{indent}] ["
    yield from _format_node(policy, node.children[1], variable, indent + "  ")
    yield f"{indent}]"


def _format_condition(condition: Condition) -> str:
    sensor = f"item {condition.sensor} observation"
    if condition.kind == "true":
        return sensor
    if condition.kind == "above_sensor":
        return f"{sensor} > item {condition.operand} observation"
    operator = "=" if condition.kind == "equals" else ">"
    return f"{sensor} {operator} {_format_literal(condition.operand)}"


def _format_literal(value: Scalar) -> str:
    return literal(value).removesuffix(".0")
