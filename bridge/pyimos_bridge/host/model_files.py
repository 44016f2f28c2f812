"""Resolving a path or the name of a bundled model to a model file."""

import importlib.resources
import os
from pathlib import Path

from pyimos.core.errors import InputError, make_unknown_name_error
from pyimos.core.files import PathLike
from pyimos_bridge.host.literals import literal
from pyimos_bridge.installation.discovery import Installation

MODEL_SUFFIXES = (".nlogo", ".nlogox")


def get_models_directory() -> Path:
    return Path(str(importlib.resources.files("pyimos_bridge.models")))


def list_model_names() -> list[str]:
    return sorted(path.stem for path in get_models_directory().glob("*.nlogo"))


def model_path(model: PathLike) -> Path:
    """Return the path of a model file.

    Parameters
    ----------
    model : str or path-like
        A .nlogo or .nlogox file, or the name of a bundled model such as "maze". An existing
        file takes precedence over a bundled model.

    Returns
    -------
    Path
        The absolute path of the file.

    Raises
    ------
    InputError
        If `model` is neither a model file nor the name of a bundled model.
    """
    path = Path(model).expanduser()
    if path.is_file():
        if path.suffix.lower() not in MODEL_SUFFIXES:
            raise InputError(
                f"{path} is not a NetLogo model: its suffix must be .nlogo or .nlogox."
            )
        return path.resolve()
    name = os.fspath(model).removesuffix(".nlogo")
    if name in list_model_names():
        return get_models_directory() / f"{name}.nlogo"
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"There is no model file {path}.")
    raise make_unknown_name_error("model", name, list_model_names())


def is_bundled_model(model: Path) -> bool:
    """Return whether `model` is in the installed package, to which a run must never write."""
    return model.resolve().parent == get_models_directory().resolve()


def build_directory_command() -> str:
    """Return a NetLogo command that makes a model's paths relative to the working directory."""
    return f"set-current-directory {literal(str(Path.cwd()))}"


def require_supported_format(model: Path, netlogo: Installation) -> None:
    if model.suffix.lower() == ".nlogox" and netlogo.release < (7,):
        raise InputError(f"{model} needs NetLogo 7 or later, not {netlogo}.")
