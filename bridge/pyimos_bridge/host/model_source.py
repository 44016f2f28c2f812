"""Reading the text of a model file: its code, its includes and its experiments' XML."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

from pyimos.core.errors import InputError
from pyimos.core.files import read_bytes_limited
from pyimos_bridge.host.literals import parse_literals
from pyimos_bridge.host.model_files import MODEL_SUFFIXES

MAX_MODEL_BYTES = 200 * 10**6
SECTION_SEPARATOR = "@#$#@#$#@"  # between the sections of a .nlogo file
CODE_SECTION_INDEX, VERSION_SECTION_INDEX, EXPERIMENTS_SECTION_INDEX = 0, 4, 7
STRING_OR_COMMENT_PATTERN = re.compile(r'("(?:\\.|[^"\\\n])*")|;.*')
INCLUDES_PATTERN = re.compile(r'__includes\s*\[((?:\s*"(?:\\.|[^"\\\n])*")*)', re.IGNORECASE)
RESAVE_HINT = "Restore a copy that NetLogo saved."


def read_source(path: Path) -> str:
    """Return the text of a model or an include, with the line endings that NetLogo compiles."""
    return decode_source(path, read_bytes_limited(path, MAX_MODEL_BYTES, "a model"))


def decode_source(path: Path, data: bytes) -> str:
    is_model = path.suffix.lower() in MODEL_SUFFIXES  # NetLogo accepts any byte in an include
    try:
        return data.decode(errors="strict" if is_model else "replace").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path.name} is not UTF-8 text, which NetLogo requires: line {line_number} has the "
            f"byte {data[error.start]:#x}. Save it as UTF-8 in a text editor."
        ) from None


def is_xml_model(path: Path) -> bool:
    return path.suffix.lower() == ".nlogox"


def parse_xml(path: Path, text: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path.name} has invalid XML: {error}. {RESAVE_HINT}") from None


def get_section(path: Path, text: str, index: int) -> str:
    """Return a section of the .nlogo file `path`, whose content is `text`."""
    sections = text.split(SECTION_SEPARATOR)
    if index >= len(sections):
        raise InputError(f"{path.name} is truncated, or is not a NetLogo model. {RESAVE_HINT}")
    return sections[index]


def extract_code(path: Path, text: str) -> str:
    """Return the Code tab of a model, or the whole text of an include."""
    if is_xml_model(path):
        return parse_xml(path, text).findtext("code", "")
    return get_section(path, text, CODE_SECTION_INDEX)


def remove_comments(code: str) -> str:
    return STRING_OR_COMMENT_PATTERN.sub(lambda match: match[1] or "", code)


def collect_includes(
    model: Path, data: bytes, read_file: Callable[[Path], bytes]
) -> dict[Path, bytes]:
    """Return the files that the model, whose content is `data`, includes at any depth.

    Each key is absolute or, even for a nested include, relative to the model's directory. NetLogo
    itself reports an include that is missing.
    """
    includes: dict[Path, bytes] = {}
    sources = [(Path(model.name), data)]
    for source, content in sources:  # grows as includes are found
        code = remove_comments(extract_code(source, decode_source(source, content)))
        for name in parse_literals(" ".join(INCLUDES_PATTERN.findall(code))):
            path = Path(os.path.normpath(os.path.expanduser(name)))  # noqa: PTH111
            if path not in includes and (model.parent / path).is_file():
                includes[path] = read_file(model.parent / path)
                sources.append((path, includes[path]))
    return includes
