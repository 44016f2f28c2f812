"""The output files of `pyimos run` and `pyimos assess`."""

import pandas as pd

from pyimos.core.output_directory import OutputDirectory
from pyimos.core.signals import defer_interrupt
from pyimos.experiments.life import Life
from pyimos.learners.serialization import can_save, save_learner
from pyimos.reports.life_report import write_report
from pyimos.traces.columns import compact_table, to_frame
from pyimos.traces.files import write_table, write_trace

TRACE_FILE_NAME = "trace.parquet"
CSV_TRACE_FILE_NAME = "trace.csv"
LEARNER_FILE_NAME = "learner.imos"
REPORT_FILE_NAME = "report.html"
RUN_FILE_NAMES = (TRACE_FILE_NAME, CSV_TRACE_FILE_NAME, LEARNER_FILE_NAME, REPORT_FILE_NAME)
CONTROL_FILE_NAME = "control-life.parquet"
ASSESSMENT_FILE_NAMES = (TRACE_FILE_NAME, CONTROL_FILE_NAME, REPORT_FILE_NAME)


def save_run(output: OutputDirectory, life: Life, *, csv: bool) -> pd.DataFrame:
    """Write the trace, learner and report of `life`, and return a compact trace.

    Each file is committed separately, so that a failure keeps those before it.
    """
    with defer_interrupt():
        table, settings = life.table()
        for name in [TRACE_FILE_NAME, CSV_TRACE_FILE_NAME] if csv else [TRACE_FILE_NAME]:
            with output.stage_files() as directory:
                write_table(table, settings, directory / name)
        if can_save(life.learner):
            with output.stage_files() as directory:
                save_learner(life.learner, directory / LEARNER_FILE_NAME)
    table = compact_table(table)  # rebinding frees the full columns before the conversion
    trace = to_frame(table, settings)
    with output.stage_files() as directory:
        write_report(trace, directory / REPORT_FILE_NAME, learner=life.learner)
    return trace


def save_assessment(output: OutputDirectory, trace: pd.DataFrame, control: pd.DataFrame) -> None:
    """Write the traces from `run_assessment`, and then their report."""
    with defer_interrupt(), output.stage_files() as directory:
        write_trace(trace, directory / TRACE_FILE_NAME)
        write_trace(control, directory / CONTROL_FILE_NAME)
    with output.stage_files() as directory:
        write_report(trace, directory / REPORT_FILE_NAME, control=control)
