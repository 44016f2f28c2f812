"""Copying the bundled models, in the file format of a given NetLogo version."""

import html
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyimos.core.files import write_atomically
from pyimos.core.output_directory import OutputDirectory
from pyimos.core.temporary_directory import TemporaryDirectory
from pyimos_bridge.errors import NetLogoError
from pyimos_bridge.host.model_files import (
    build_directory_command,
    get_models_directory,
    is_bundled_model,
)
from pyimos_bridge.installation.discovery import Installation, find_netlogo
from pyimos_bridge.installation.java import find_java


def get_model_suffix(netlogo: Installation | None) -> str:
    """Return ".nlogox" for NetLogo 7, which prompts to resize the widgets of a .nlogo file."""
    return ".nlogox" if netlogo is not None and netlogo.release >= (7,) else ".nlogo"


def copy_models(output_directory: Path, netlogo: Installation | None = None) -> list[Path]:
    """Copy the models and their .nls files. Return the existing files that differ, unchanged."""
    with TemporaryDirectory() as temporary_directory:
        sources = sorted(get_models_directory().glob("*.nls"))
        if netlogo is None or get_model_suffix(netlogo) == ".nlogo":
            sources += sorted(get_models_directory().glob("*.nlogo"))
        else:
            sources += _convert_in_subprocess(netlogo, temporary_directory)
        contents = {source.name: source.read_bytes() for source in sources}
    if missing_names := [name for name in contents if not (output_directory / name).exists()]:
        with (
            OutputDirectory(output_directory, output_directory, missing_names) as output,
            output.stage_files() as staging_directory,
        ):
            for name in missing_names:
                with write_atomically(staging_directory / name) as temporary_path:
                    temporary_path.write_bytes(contents[name])
    paths = (output_directory / name for name in contents if name not in missing_names)
    return [path for path in paths if path.read_bytes() != contents[path.name]]


@contextmanager
def prepare_experiment_model(model: Path) -> Iterator[Path]:
    """Yield `model`, or a copy of a bundled one whose experiments use the working directory."""
    if not is_bundled_model(model):
        yield model
        return
    with TemporaryDirectory() as directory:
        for source in get_models_directory().glob("*.nls"):
            shutil.copyfile(source, directory / source.name)
        # Headless BehaviorSpace has no option for a directory, and runs only the model's code.
        setup_tag = f"<setup>{html.escape(build_directory_command())}\n"
        text = model.read_text(encoding="utf-8").replace("<setup>", setup_tag)
        (directory / model.name).write_text(text, encoding="utf-8")
        yield directory / model.name


def _convert_in_subprocess(netlogo: Installation, output_directory: Path) -> list[Path]:
    """Run `_convert_models` in a subprocess, since a JVM cannot be unloaded."""
    find_java(netlogo, in_process=True)  # if Java is missing, raise the error that has the remedy
    command = [sys.executable, "-P", "-m", __name__, str(netlogo.home), str(output_directory)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise NetLogoError(f"{netlogo} could not convert the models: {last_line}")
    return sorted(output_directory.glob("*.nlogox"))


def _convert_models(netlogo: Installation, output_directory: Path) -> None:
    """Write each bundled model as .nlogox, using NetLogo's model loader."""
    import jpype

    java = find_java(netlogo, in_process=True)
    java_options = [*netlogo.java_options, "-Djava.awt.headless=true"]
    jpype.startJVM(*java_options, jvmpath=str(java.library), classpath=[str(netlogo.jar)])
    parser = getattr(jpype.JClass("org.nlogo.parse.CompilerUtilities$"), "MODULE$")
    loader = jpype.JClass("org.nlogo.fileformat.FileFormat").standardAnyLoader(True, parser, False)
    for path in get_models_directory().glob("*.nlogo"):
        text = path.read_text(encoding="utf-8")
        text = re.sub(r"(?m)^NetLogo 6[\d.]+$", f"NetLogo {netlogo.version}", text)
        xml_text = loader.sourceString(loader.readModel(text, "nlogo").get(), "nlogox").get()
        (output_directory / f"{path.stem}.nlogox").write_text(str(xml_text), encoding="utf-8")


if __name__ == "__main__":
    _convert_models(find_netlogo(sys.argv[1]), Path(sys.argv[2]))
