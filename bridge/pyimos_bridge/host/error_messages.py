"""Describing NetLogo's errors: their location in the model, or why the model does not open."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from pyimos.core.errors import InputError, format_source_location
from pyimos_bridge.host import model_source
from pyimos_bridge.installation.discovery import Installation

# NetLogo wraps a command, and a string for `run` or `runresult`, in these procedures.
WRAPPER_PROCEDURES = ("__EVALUATOR", "__RUN", "__RUNRESULT")
MAX_CALLER_COUNT = 5
SECTION_SEPARATOR_COUNT = 11
OLDEST_MAJOR_VERSION = 6  # headless NetLogo converts no older model
PROCEDURE_BOUNDARY_PATTERN = re.compile(r"(?<!\S)(?:to(?:-report)?\s+([^\s\[]+)|end(?!\S))", re.I)


class ErrorReport(NamedTuple):
    """An error as `Errors.java` encodes it."""

    message: str
    file_name: str | None  # empty for the Code tab or a command
    offset: int | None  # in UTF-16 code units
    agent: str | None  # None unless it is a runtime error
    procedures: list[str]  # from the innermost


class SourcePosition(NamedTuple):
    path: Path
    code: str
    offset: int

    def format_location(self, procedure: str) -> str:
        line_number = self.code.count("\n", 0, self.offset) + 1
        return format_source_location(self.path.name, line_number, procedure)

    def find_procedure(self) -> str:
        """Return the name of the enclosing procedure, in code that may not compile."""
        code = model_source.STRING_OR_COMMENT_PATTERN.sub(
            lambda match: " " * len(match[0]), self.code
        )
        name = None
        for match in PROCEDURE_BOUNDARY_PATTERN.finditer(code):
            # A procedure includes both its `to` and its `end`.
            if (match.start() if match[1] else match.end()) <= self.offset:
                name = match[1]
        return name.upper() if name else "declarations"


def decode_error_report(json_text: str) -> ErrorReport:
    return msgspec.json.decode(json_text, type=ErrorReport)


def format_code_error(report: ErrorReport, model: Path) -> str:
    """Return the message of an error in a command, with the agent and location if it ran."""
    if report.agent is None:
        return report.message
    names = [name for name in report.procedures if name not in WRAPPER_PROCEDURES]
    if not names:
        is_observer = report.agent == "observer"
        return report.message if is_observer else f"{report.message} (run by {report.agent})"
    location = names[0]
    if report.procedures[0] == names[0] and (position := _find_position(report, model)):
        location = position.format_location(names[0])
    callers = [name for name, _ in itertools.groupby(names)][1 : MAX_CALLER_COUNT + 1]
    calls = f", called by {' < '.join(callers)}" if callers else ""
    return f"{report.message} ({report.agent} in {location}{calls})"


def format_open_error(report: ErrorReport, model: Path, netlogo: Installation) -> str:
    """Return the cause of a failure to open `model`: a defect of its file, or a compile error."""
    try:
        _require_valid_format(model, netlogo)
        position = _find_position(report, model)
    except InputError as error:
        return str(error)
    if position is None:
        return (
            f"NetLogo cannot open {model.name}: {report.message.rstrip('.')}. "
            "Open it in the NetLogo GUI, and save it again."
        )
    message = f"{report.message} ({position.format_location(position.find_procedure())})"
    if report.message.startswith("Can't find extension"):
        message += " Install it with Tools > Extensions in the NetLogo GUI."
    return message


def _find_position(report: ErrorReport, model: Path) -> SourcePosition | None:
    """Return the position of an error, if it is in a file."""
    path = model.parent / (report.file_name or model.name)
    if report.offset is None or not path.is_file():
        return None
    text = model_source.read_source(path)
    if report.agent is None:
        _reject_byte_order_mark(path, text)
    code = model_source.extract_code(path, text).rstrip()
    preceding_units = code.encode("utf-16-le")[: 2 * report.offset]
    return SourcePosition(path, code, len(preceding_units.decode("utf-16-le", errors="replace")))


def _reject_byte_order_mark(path: Path, text: str) -> None:
    if text.startswith("\ufeff"):
        raise InputError(
            f"{path.name} starts with a byte order mark, which NetLogo cannot read. "
            "Save it as UTF-8 without BOM in a text editor."
        )


def _require_valid_format(model: Path, netlogo: Installation) -> None:
    """Raise InputError for a defect for which NetLogo's own message gives no cause."""
    text = model_source.read_source(model)
    _reject_byte_order_mark(model, text)
    if model_source.is_xml_model(model):
        version = model_source.parse_xml(model, text).get("version", "")
    else:
        version = model_source.get_section(model, text, model_source.VERSION_SECTION_INDEX)
    _require_supported_version(model, version.strip(), netlogo)
    if not model_source.is_xml_model(model):
        model_source.get_section(model, text, SECTION_SEPARATOR_COUNT)
        if text.endswith(model_source.SECTION_SEPARATOR):
            raise InputError(
                f"{model.name} has no final newline, which NetLogo requires. "
                "Add one in a text editor."
            )


def _require_supported_version(model: Path, version: str, netlogo: Installation) -> None:
    if "3D" in version:
        raise InputError(f"{model.name} was saved by {version}, and pyimos runs only 2D models.")
    if not (match := re.match(r"NetLogo (\d+)\.(\d+)", version)):
        return
    release = int(match[1]), int(match[2])
    if release[0] < OLDEST_MAJOR_VERSION:
        raise InputError(
            f"{model.name} was saved by {version}, which headless NetLogo cannot open. To convert "
            "it, open it with `pyimos netlogo open` or in the NetLogo GUI, and save it."
        )
    if release > netlogo.release[:2]:
        raise InputError(
            f"{model.name} was saved by {version}, which is newer than {netlogo}. "
            "Install that version, or open the model in the NetLogo GUI and save it."
        )
