"""Reading the errors of a BehaviorSpace experiment from NetLogo's standard error."""

import contextlib
import re
import subprocess
import sys
from pathlib import Path

from pyimos_bridge.errors import NetLogoError
from pyimos_bridge.host.error_messages import (
    decode_error_report,
    format_code_error,
    format_open_error,
)
from pyimos_bridge.host.launcher import JAVA_OPTIONS_VARIABLE
from pyimos_bridge.installation.discovery import Installation
from pyimos_bridge.server.session import RUN_ERROR_PREFIX

# The stage, the run number and the report that `Experiment.java` prints.
REPORT_LINE_PATTERN = re.compile(r"imos-error (\w+) (\d+) (\[.*\])$")
IGNORED_LINE_PREFIXES = (RUN_ERROR_PREFIX, f"Picked up {JAVA_OPTIONS_VARIABLE}")


class ExperimentLog:
    """Keeps the first error of an experiment, since NetLogo exits with 0 even if runs fail."""

    def __init__(self, model: Path, netlogo: Installation) -> None:
        self._model, self._netlogo = model, netlogo
        self._first_error: re.Match[str] | None = None
        self._error_count = 0
        self._first_metric_error: re.Match[str] | None = None

    def read_lines(self, process: subprocess.Popen[str]) -> None:
        """Record the error lines of `process`, and forward the rest."""
        for line in process.stderr or ():
            if not (match := REPORT_LINE_PATTERN.search(line)):
                if not line.startswith(IGNORED_LINE_PREFIXES):
                    _forward_line(line)
            elif match[1] == "metric":
                self._first_metric_error = self._first_metric_error or match
            else:
                self._first_error = self._first_error or match
                self._error_count += 1

    def raise_first_error(self) -> None:
        """Raise NetLogoError if a run has failed. A failed metric is only a missing value."""
        if self._first_error:
            message = self._format_report(self._first_error)
            if self._error_count > 1:
                message += f" ({self._error_count - 1} more errors followed.)"
            raise NetLogoError(message)
        if self._first_metric_error:
            message = self._format_report(self._first_metric_error)
            _forward_line(f"The table has no value where a metric failed, first in {message}\n")

    def _format_report(self, match: re.Match[str]) -> str:
        stage, run_number, report = match[1], match[2], decode_error_report(match[3])
        if stage == "model":
            return format_open_error(report, self._model, self._netlogo)
        prefix = "The experiment cannot run" if stage == "experiment" else f"Run #{run_number}"
        return f"{prefix}: {format_code_error(report, self._model)}"


def _forward_line(line: str) -> None:
    # Continue reading even if sys.stderr is closed, or NetLogo blocks on a full pipe.
    with contextlib.suppress(OSError):
        sys.stderr.write(line)
