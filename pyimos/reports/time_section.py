"""The section that charts metrics over time, split by the parameters that matter most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyimos.analysis.curves import compute_quantile_band
from pyimos.analysis.effects.factors import Factor, LevelGroups, encode_factors
from pyimos.analysis.time_series import compute_window_means
from pyimos.reports.charts import Chart, build_chart, choose_line_colors

MAX_LINES, MAX_PANELS = 12, 6
RANGE_COUNTS = {MAX_LINES: 5, MAX_PANELS: 3}  # for a parameter with too many values


class TimeSection(NamedTuple):
    """The variable `time_section` of templates/effects.html."""

    charts: list[list[Chart]]  # each list has one legend
    pooled_parameters: list[str]


def build_time_section(
    table: pd.DataFrame, metrics: Sequence[str], parameters: pd.DataFrame
) -> TimeSection | None:
    """Chart the `metrics` of the long `table`, or return None if it has one row per run.

    `parameters` is indexed by run. Its first varied column gets lines, and its second panels.
    """
    if not table["run"].duplicated().any():
        return None
    means = compute_window_means(table[table["run"].isin(parameters.index)], metrics)
    factors = encode_factors(parameters)
    lines, line_factor = _pop_groups(factors, MAX_LINES, len(parameters))
    panels, _ = _pop_groups(factors, MAX_PANELS, len(parameters))
    colors = choose_line_colors(
        len(lines.labels), is_ordered=bool(line_factor and line_factor.is_numeric)
    )
    run_indices = parameters.index.get_indexer(means.index.get_level_values(0))
    line_codes, panel_codes = lines.codes[run_indices], panels.codes[run_indices]
    steps = pd.Series(means.index.get_level_values(1))

    def build_panels(metric: str) -> list[Chart]:
        values = means[metric].reset_index(drop=True)
        bands_by_title = {
            ", ".join(filter(None, [metric, panel_label])): {
                label: compute_quantile_band(steps[mask], values[mask])
                for code, label in enumerate(lines.labels)
                for mask in [(line_codes == code) & (panel_codes == panel_code)]
            }
            for panel_code, panel_label in enumerate(panels.labels)
        }
        all_bands = [band for bands in bands_by_title.values() for band in bands.values()]
        y_values = pd.concat(all_bands).to_numpy().ravel().tolist()
        charts = (
            build_chart(title, bands, colors=colors, x_title="step", y_values=y_values)
            for title, bands in bands_by_title.items()
        )
        return [chart for chart in charts if chart]

    charts = [charts for metric in means.columns if (charts := build_panels(metric))]
    if len(panels.labels) == 1 and charts:
        charts = [[chart for (chart,) in charts]]
    return TimeSection(charts, list(factors)) if charts else None


def _pop_groups(
    factors: dict[str, Factor], max_count: int, run_count: int
) -> tuple[LevelGroups, Factor | None]:
    """Remove the first of `factors` that fits in `max_count` groups, and return those."""
    for name, factor in factors.items():
        if len(factor.levels) <= max_count and not factor.is_sampled:
            groups = factor.group_levels(max_count)
        elif factor.is_numeric:
            groups = factor.split_into_ranges(RANGE_COUNTS[max_count])
        else:
            continue
        labels = [f"{name} {label}" for label in groups.labels]
        if (groups.codes < 0).any():
            labels.append(f"no {name}")
        codes = np.where(groups.codes < 0, len(labels) - 1, groups.codes)
        return LevelGroups(codes, [], labels), factors.pop(name)
    return LevelGroups(np.zeros(run_count, np.int64), [], [""]), None
