"""Write reference/api.md from the public docstrings: python docs/make_api.py"""

import inspect
import pkgutil
from pathlib import Path

from numpydoc.docscrape import NumpyDocString

import pyimos
import pyimos_bridge

PAGE = Path(__file__).parent / "reference" / "api.md"
INTRODUCTION = """\
# API reference

Generated from the docstrings. The NetLogo primitives are in the [dictionary](primitives.md), and \
`pyimos COMMAND --help` describes each command."""
# Public names that the manual imports from their modules.
MODULE_MEMBERS = {
    "pyimos.experiments.engines": ["Engine"],
    "pyimos.experiments.whisker_learning": ["study_code", "CodeStudy"],
    "pyimos.gym": ["GymWorld", "WorldEnv"],
    "pyimos.senses.eye": ["Eye", "EYES"],
    "pyimos.senses.rigs": ["Rig", "RIGS", "open_rig", "Take"],
    "pyimos_hardware.fake_servos": ["FakeFirmata", "FakeMaestro"],
    "pyimos_hardware.rig": ["Rig"],
    "pyimos_hardware.servos": ["open_servos", "Servos"],
}
# The first prefix that matches the defining module selects the section.
SECTIONS = {
    "Learners": ("pyimos.learners",),
    "Worlds": ("pyimos.worlds", "pyimos.gym"),
    "Vision": ("pyimos.vision",),
    "Whiskers": ("pyimos.whisker", "pyimos.experiments.whisker_learning"),
    "Lives, sweeps and reproductions": ("pyimos.experiments", "pyimos.sweeps", "pyimos.papers"),
    "Traces and files": ("pyimos.traces", "pyimos.behaviorspace"),
    "Analysis": ("pyimos.analysis", "pyimos.plotting", "pyimos.reports"),
    "NetLogo bridge": ("pyimos_bridge",),
    "Devices": ("pyimos.senses", "pyimos.core.registry", "pyimos_hardware"),
    "Errors": ("pyimos.core.errors",),
}


def list_public_names():
    """Return (module name, attribute name) for everything in the reference."""
    exports = {package.__name__: package.__all__ for package in (pyimos, pyimos_bridge)}
    return [
        (module_name, name)
        for module_name, names in (exports | MODULE_MEMBERS).items()
        for name in sorted(set(names) - {"__version__"}, key=str.lower)
    ]


def format_signature(name, value):
    """Return the call with its defaults and without annotations."""
    is_exception = inspect.isclass(value) and issubclass(value, BaseException)
    if not callable(value) or is_exception or getattr(value, "_is_protocol", False):
        return name
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def format_docstring(value):
    """Convert a numpydoc docstring to Markdown."""
    docstring = NumpyDocString(inspect.getdoc(value))
    blocks = ["\n".join(docstring[key]) for key in ("Summary", "Extended Summary", "Notes")]
    for heading in ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"):
        if docstring[heading]:
            blocks += [f"*{heading}*", "\n".join(map(format_field, docstring[heading]))]
    return "\n\n".join(filter(None, blocks)).replace("``", "`")


def format_field(field):
    label = f"`{field.name}` ({field.type})" if field.name else field.type
    description = " ".join(" ".join(field.desc).split())
    return f"- {label.removesuffix(' ()')}: {description}".removesuffix(": ")


def iterate_members(cls):
    """Yield (name, member) for the documented methods and properties of `cls`."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("pyimos")]
    if issubclass(cls, pyimos.BaseLearner):
        bases = [cls]  # inherited members are listed once, under BaseLearner
    for name in dict.fromkeys(name for base in bases for name in vars(base)):
        member = getattr(cls, name, None)
        is_member = inspect.isroutine(member) or isinstance(member, property)
        if is_member and not name.startswith("_") and member.__doc__:
            yield name, member


def format_entry(module_name, name, value):
    if not value.__doc__:
        raise SystemExit(f"{module_name}.{name} has no docstring.")
    signature = format_signature(f"{module_name}.{name}", value)
    blocks = [f"### {name}", f"`{signature}`", format_docstring(value)]
    if not inspect.isfunction(value):
        for member_name, member in iterate_members(
            value if inspect.isclass(value) else type(value)
        ):
            signature = format_signature(f"{name}.{member_name}", member)
            blocks += [f"**`{signature}`**", format_docstring(member)]
    return "\n\n".join(blocks)


def render_page():
    entries = {title: [] for title in SECTIONS}
    for module_name, name in list_public_names():
        value = pkgutil.resolve_name(f"{module_name}:{name}")
        title = next(title for title in SECTIONS if value.__module__.startswith(SECTIONS[title]))
        entries[title].append(format_entry(module_name, name, value))
    blocks = [block for title in SECTIONS for block in (f"## {title}", *entries[title])]
    return "\n\n".join([INTRODUCTION, *blocks]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
