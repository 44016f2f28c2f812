"""Plotting the hierarchy of an IMOS learner's schemas."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pyimos.core.errors import InputError, format_value, validate_integer
from pyimos.plotting.style import GREEN, GRID_COLOR, MUTED_COLOR, RED, ensure_axes, use_plot_style

SCHEMA_COLUMNS = {"pre", "post", "length", "weight", "value", "pre_schema", "post_schema"}
MAX_LEAVES_PER_TREE = 16


@use_plot_style()
def plot_schemas(learner: Any, count: int = 6, *, ax: Axes | None = None) -> Axes:
    """Plot the schemas with the highest weight times length, each as a tree of its parts.

    The leaves are interactions, in order from the top. A node shows its weight, and is green if
    its value is positive and red if negative. A dotted line leads to a part that is expected
    to fail.

    Parameters
    ----------
    learner : Imos or pandas.DataFrame
        A learner, or the DataFrame from its `schemas()`. A planner is passed to `plot_machine`.
    count : int, default 6
        The number of trees, from 1 to 100.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.
    """
    schemas = learner.schemas() if callable(getattr(learner, "schemas", None)) else learner
    if isinstance(schemas, pd.DataFrame) and "next_state" in schemas:
        from pyimos.plotting.machine_plot import plot_machine

        return plot_machine(schemas, ax=ax)
    if not isinstance(schemas, pd.DataFrame) or not SCHEMA_COLUMNS.issubset(schemas.columns):
        raise InputError(
            "learner must be an IMOS learner or the DataFrame from its schemas(), "
            f"not {format_value(learner)}."
        )
    root_ids = _select_roots(schemas, validate_integer("count", count, 1, 100))
    row_count = int(schemas.loc[root_ids, "length"].sum()) + len(root_ids) / 2
    axes = ensure_axes(ax, 5, max(2, 0.2 * row_count + 0.6))
    last_row = 0.0

    def draw_subtree(schema_id: Any, label: str) -> tuple[int, float]:
        """Draw a schema or a leaf below `last_row`, and return its level and its row."""
        nonlocal last_row
        if schema_id not in schemas.index:
            last_row += 1
            axes.text(-0.08, last_row, label, ha="right", va="center", family="monospace")
            return 0, last_row
        schema: Any = schemas.loc[schema_id]
        children = {
            part: draw_subtree(schema[f"{part}_schema"], schema[part]) for part in ("pre", "post")
        }
        (pre_level, pre_row), (post_level, post_row) = children.values()
        level, row = max(pre_level, post_level) + 1, (pre_row + post_row) / 2
        for part, (child_level, child_row) in children.items():
            expects_failure = child_level > 0 and schema[part].startswith("[")
            axes.plot(
                [child_level, level, level],
                [child_row, child_row, row],
                ":" if expects_failure else "-",
                color=MUTED_COLOR,
            )
        color = GREEN if schema["value"] > 0 else RED if schema["value"] < 0 else MUTED_COLOR
        box = {"boxstyle": "round,pad=0.2", "facecolor": color, "linewidth": 0}
        weight = f"{schema['weight']:,}"
        axes.text(level, row, weight, ha="center", va="center", color="white", size=8, bbox=box)
        return level, row

    max_level = 1
    for root_id in root_ids:
        max_level = max(max_level, draw_subtree(root_id, "")[0])
        last_row += 0.5
    if not root_ids:
        axes.text(0.5, 0.5, "No schema yet", ha="center", transform=axes.transAxes)
    axes.set(xlim=(-1, max_level + 0.5), ylim=(last_row + 0.5, 0))
    axes.set(xticks=range(1, max_level + 1), yticks=[], xlabel="Level")
    axes.grid(axis="x", color=GRID_COLOR)
    axes.spines[["left", "top", "right"]].set_visible(False)
    return axes


def _select_roots(schemas: pd.DataFrame, count: int) -> list[Any]:
    """Return the top `count` schemas by weight times length, excluding subtrees of each other."""
    candidates = schemas[schemas["length"] <= MAX_LEAVES_PER_TREE]
    root_ids: list[Any] = []
    covered_ids: set[Any] = set()
    for schema_id in (candidates["weight"] * candidates["length"]).nlargest(20 * count).index:
        if len(root_ids) < count and schema_id not in covered_ids:
            subtree_ids = [schema_id]
            for node_id in subtree_ids:  # breadth-first: the list grows during the loop
                if node_id in schemas.index:
                    child_ids = schemas.loc[[node_id], ["pre_schema", "post_schema"]].iloc[0]
                    subtree_ids += child_ids.dropna().tolist()
            covered_ids.update(subtree_ids)
            root_ids = [*(root_id for root_id in root_ids if root_id not in subtree_ids), schema_id]
    return root_ids
