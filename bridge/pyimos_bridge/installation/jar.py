"""Assembling the extension jar from the shipped classes, the primitive table and a manifest."""

import hashlib
import json
import sys
import zipfile
from functools import cache
from pathlib import Path

from pyimos.core.files import write_atomically
from pyimos_bridge.primitives.registry import load_primitives

CLASSES_JAR = Path(__file__).parents[1] / "imos-classes.jar"
PROPERTIES_ENTRY = "imosbridge/imos.properties"
METADATA_ENTRY = "imosbridge/installed.json"
EXPERIMENT_CLASS = "imosbridge.Experiment"
MESSAGE_FORMAT_VERSION = 1


@cache
def compute_protocol_version() -> str:
    """Return a version that changes with the message format, the classes and the primitives."""
    digest = hashlib.sha256(CLASSES_JAR.read_bytes() + _encode_primitive_table().encode())
    return f"{MESSAGE_FORMAT_VERSION}.{digest.hexdigest()[:8]}"


def get_jar_path(extensions_directory: Path) -> Path:
    return extensions_directory / "imos" / "imos.jar"


def write_jar(extensions_directory: Path, api_version: str, python: str = sys.executable) -> Path:
    """Write a jar that starts the interpreter `python`, and return its path."""
    path = get_jar_path(extensions_directory)
    manifest = {
        "Manifest-Version": "1.0",
        "Extension-Name": "imos",
        "Class-Manager": "imosbridge.ImosExtension",
        "Premain-Class": EXPERIMENT_CLASS,
        "NetLogo-Extension-API-Version": api_version,
    }
    settings = {"protocol": compute_protocol_version(), "python": python}
    properties = {**settings, "primitives": _encode_primitive_table()}
    manifest_text = "".join(f"{key}: {value}\r\n" for key, value in manifest.items())
    properties_text = "".join(f"{key}={value}\n" for key, value in properties.items())
    with (
        write_atomically(path) as temporary_path,
        zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED) as jar,
        zipfile.ZipFile(CLASSES_JAR) as classes_jar,
    ):
        jar.writestr("META-INF/MANIFEST.MF", manifest_text)
        jar.writestr(PROPERTIES_ENTRY, properties_text.replace("\\", "\\\\"))
        jar.writestr(METADATA_ENTRY, json.dumps({**settings, "api": api_version}))
        for entry_name in classes_jar.namelist():
            jar.writestr(entry_name, classes_jar.read(entry_name))
    return path


def read_jar_metadata(jar: Path) -> dict[str, str] | None:
    """Return the "protocol", "python" and "api" of `jar`, or None if pyimos did not write it."""
    try:
        with zipfile.ZipFile(jar) as archive:
            metadata: dict[str, str] = json.loads(archive.read(METADATA_ENTRY))
    except (zipfile.BadZipFile, KeyError):
        return None
    return metadata


def _encode_primitive_table() -> str:
    signatures = [primitive.signature for primitive in load_primitives().values()]
    return json.dumps(signatures, separators=(",", ":"))
