"""The report's section on a learner's policy, and a page with that section alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyimos.core.files import PathLike
from pyimos.learners.policy import Policy, fit_policy
from pyimos.learners.policy_conditions import format_scalar
from pyimos.reports.page import write_page


def build_policy_section(
    learner: Any, sensor_names: Sequence[str] | None = None
) -> dict[str, Any] | None:
    """Return the variable `policy` of templates/policy.html, or None if there is no policy."""
    policy = fit_policy(learner, sensor_names)
    return None if policy is None else _describe_policy(policy)


def write_policy_report(policy: Policy, path: PathLike, title: str) -> Path:
    return write_page(path, "policy_report.html", title=title, policy=_describe_policy(policy))


def _describe_policy(policy: Policy) -> dict[str, Any]:
    importance = {name: share for name, share in policy.importance.items() if share > 0}
    return {
        "rules": [
            rule._replace(actions=[format_scalar(action) for action in rule.actions])
            for rule in policy.rules
        ],
        "importance": importance,
        "other_sensors": [name for name in policy.sensor_names if name not in importance],
        "sample_count": policy.sample_count,
        "agreement": policy.agreement,
        "retained_advantage": policy.retained_advantage,
    }
