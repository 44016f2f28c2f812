"""The report on a BehaviorSpace experiment, from any model."""

from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from pyimos.analysis.effects.analysis import find_seed_parameters
from pyimos.analysis.values import format_parameter_value
from pyimos.core.files import PathLike
from pyimos.reports.page import format_count, join_words, write_page
from pyimos.reports.run_comparison import RunComparison, collect_responses, compute_group_indexes

RUN_LENGTH_METRIC = "the number of steps"
MAX_LISTED_RUNS = 10
METADATA_LABELS = {
    "model": "model",
    "netlogo_version": "NetLogo",
    "format": "format",
    "time": "time",
}


def is_experiment(results: object) -> bool:
    return isinstance(results, pd.DataFrame) and {"parameters", "metrics"} <= results.attrs.keys()


def write_experiment_report(results: pd.DataFrame, path: PathLike) -> Path:
    """Write the report on `results`, a DataFrame from `read_behaviorspace`."""
    experiment = Experiment(results)
    return write_page(
        path, "experiment.html", title=experiment.title, experiment=experiment.build_section()
    )


class Experiment:
    """The runs in `results`, a DataFrame from `read_behaviorspace`."""

    def __init__(self, results: pd.DataFrame) -> None:
        self._attrs = attrs = results.attrs
        self.title: str = attrs.get("experiment") or "BehaviorSpace experiment"
        self._parameters = [name for name in attrs["parameters"] if name in results]
        self._metrics = [name for name in attrs["metrics"] if name in results]
        self._count_noun = "run" if "run" in results else "condition"
        if "run" not in results:  # in a stats file, each condition counts as one run
            results = results.assign(run=compute_group_indexes(results[self._parameters]))
        if "step" in results and not _is_in_step_order(results):
            results = results.sort_values("step", kind="stable")
        self._all_runs = _select_last_rows(results)
        self._is_unfinished = self._all_runs.index.isin(attrs.get("unfinished", ()))
        self._runs = runs = self._all_runs[~self._is_unfinished]
        if self._is_unfinished.any() and not len(runs):  # compare them at a step that all reached
            results = results[results["step"] <= self._all_runs["step"].min()]
            self._runs = runs = _select_last_rows(results)
        self._series = results[["run", "step", *self._metrics]] if "step" in results else None
        if "step" in runs and runs["step"].nunique() > 1 and "ticks" not in self._metrics:
            self._runs = runs.assign(**{RUN_LENGTH_METRIC: runs["step"]})
            self._metrics.append(RUN_LENGTH_METRIC)

        varied_names = [
            name for name in self._parameters if self._all_runs[name].nunique(dropna=False) > 1
        ]
        self._seed_parameters = find_seed_parameters(
            self._all_runs[varied_names], collect_responses(self._runs, self._metrics, self._series)
        )
        self._varied_parameters = [n for n in varied_names if n not in self._seed_parameters]

    def extract_run_conditions(self) -> dict[Any, dict[Any, str]]:
        """Return the values of the varied parameters as text, by run number."""
        labels = self._all_runs[self._varied_parameters].map(format_parameter_value)
        return labels.to_dict("index")

    def build_section(self) -> dict[str, Any]:
        """Return the variable `experiment` of templates/experiment_sections.html."""
        runs, seeds = self._runs, None
        if self._seed_parameters:
            seeds = pd.Series(compute_group_indexes(runs[self._seed_parameters]), runs.index)
        comparison = RunComparison(
            runs, self._varied_parameters, self._metrics, seeds=seeds, series=self._series
        )
        # Reports get shared, so omit the model's directory, which is private.
        metadata = self._attrs | {"model": PureWindowsPath(self._attrs.get("model") or "").name}
        sentences = [*self._describe_runs(), *comparison.describe_effects("parameter")]
        return {
            "metadata": [
                f"{label} {metadata[key]}"
                for key, label in METADATA_LABELS.items()
                if metadata.get(key)
            ],
            "description": " ".join(sentences),
            "notes": self._list_notes(),
            "dropped_messages": [*metadata.get("dropped", ()), *self._describe_unfinished_runs()],
            "comparison": comparison.build_sections(f"{self._count_noun.capitalize()}s")
            if len(runs)
            else None,
            "fixed_parameters": {
                name: format_parameter_value(self._all_runs[name].iloc[0]) or '""'
                for name in self._parameters
                if self._all_runs[name].nunique(dropna=False) == 1
            },
        }

    def _describe_runs(self) -> list[str]:
        if not len(self._all_runs):
            return ["The file contains no complete row."]
        text = format_count(len(self._all_runs), self._count_noun)
        if self._varied_parameters:
            text += f", which vary {join_words(self._varied_parameters)}"
        count = int(self._is_unfinished.sum())
        if count == len(self._all_runs):
            step = self._runs["step"].max()
            return [f"{text}.", f"None finished, so all values are those up to step {step:,}."]
        if count:
            verb = "is" if count == 1 else "are"
            return [f"{text}.", f"{count:,} did not finish, and {verb} left out."]
        return [f"{text}."]

    def _describe_unfinished_runs(self) -> list[str]:
        if not self._is_unfinished.any():
            return []
        last_steps = self._all_runs["step"][self._is_unfinished]
        items = [f"run {run} at step {step:,}" for run, step in last_steps.items()]
        if len(items) > MAX_LISTED_RUNS:
            items[MAX_LISTED_RUNS:] = [f"{len(items) - MAX_LISTED_RUNS:,} more"]
        return [f"The file ends in the middle of {join_words(items)}."]

    def _list_notes(self) -> list[str]:
        notes = [f"The values of {name} count as repetitions." for name in self._seed_parameters]
        if "step" in self._runs and (steps := self._runs["step"]).nunique() > 1:
            notes.append(
                f"Runs ended at steps {steps.min():,} to {steps.max():,}, "
                "and a final value is that of a run's own last step."
            )
        return notes


def _is_in_step_order(results: pd.DataFrame) -> bool:
    return not (results["step"].groupby(results["run"]).diff() < 0).any()


def _select_last_rows(results: pd.DataFrame) -> pd.DataFrame:
    return results.drop_duplicates("run", keep="last").set_index("run").sort_index()
