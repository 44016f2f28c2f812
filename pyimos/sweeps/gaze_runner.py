"""The sweep runner for gazes on images."""

import warnings
from pathlib import Path
from typing import Any

from pyimos.core.errors import InputError, format_value
from pyimos.core.registry import get_option_names
from pyimos.core.satisfaction import count_last_third_steps
from pyimos.sweeps.experiment import Experiment, Settings
from pyimos.sweeps.job_bundle import JobBundle
from pyimos.sweeps.runner import SweepRunner, make_unknown_key_error, normalize_option_name
from pyimos.vision.image_gaze import gaze, validate_gaze_steps
from pyimos.vision.images import find_image_files
from pyimos.vision.scores import compute_rms_error, find_correct_rows

# Parameters of `gaze` that an experiment cannot set.
EXCLUDED_PARAMETERS = ("learner", "watch", "progress")


class GazeSweepRunner(SweepRunner):
    """Calls `pyimos.gaze` for each task. The settings are its parameters."""

    def __init__(self, experiment: Experiment, bundle: JobBundle) -> None:
        self.defaults, self.shared = {}, {}

    def normalize_key(self, raw_key: str) -> str:
        valid_names = [
            name
            for name in get_option_names(gaze, positional_count=0) or ()
            if name not in EXCLUDED_PARAMETERS
        ]
        prefix, _, name = normalize_option_name(raw_key).rpartition(".")
        if name not in valid_names or prefix not in ("", "gaze", "learner", "world"):
            raise make_unknown_key_error(raw_key, valid_names)
        return name

    def pack_setting(self, key: str, value: Any, bundle: JobBundle) -> Any:
        if key == "steps":
            return validate_gaze_steps(value)
        if key != "image" or value is None:
            return value
        if not (isinstance(value, str) and value and bundle.resolve_path(value).exists()):
            raise InputError(
                f"image must be a file or a directory in {bundle.base_directory}, "
                f"not {format_value(value)}."
            )
        path = bundle.resolve_path(value)
        return bundle.pack_path(value, find_image_files(path) if path.is_dir() else None)

    def open(self) -> dict[str, str]:
        gaze(steps=1, watch=True)  # loads the kernels, which would delay the first life
        return {}

    def validate_settings(self, settings: Settings) -> None:
        image_path = Path(settings.get("image") or "none")
        min_steps = len(find_image_files(image_path)) if image_path.is_dir() else 1
        short_run: Settings = {"steps": min(min_steps, settings.get("steps", min_steps))}
        gaze(**settings | short_run)

    def run_task(self, settings: Settings, seed: int, trace_path: Path | None) -> Settings:
        # `validate_settings` has already warned about skipped images.
        with warnings.catch_warnings(action="ignore"):
            result = gaze(seed=seed, watch=True, **settings)
        if trace_path:
            result.trace.to_parquet(trace_path, compression="zstd", use_dictionary=False)
        return {
            "rows_right": find_correct_rows(result.table).sum(),
            "rms_error": compute_rms_error(result.table),
            "settled": result.settled,
            "doubtful": result.doubtful.sum(),
            "reward": result.trace["reward"].tail(count_last_third_steps(len(result.trace))).mean(),
            **(self.measure(result.trace) if self.measure else {}),
        }
