"""Helpers that run a real NetLogo, hosted by Python or started by its own scripts."""

import contextlib
import multiprocessing
import os
import subprocess
import sys
from multiprocessing.managers import BaseManager
from pathlib import Path
from xml.sax.saxutils import escape

import pyimos_bridge
from pyimos_bridge.installation.discovery import (
    MIN_RELEASE,
    OFFLINE_JAVA_OPTIONS,
    list_installations,
)
from pyimos_bridge.installation.installer import install_extension
from pyimos_bridge.installation.java import find_java
from pyimos_bridge.operating_system import list_user_home_options
from tests.support.paths import DATA_DIRECTORY

MODEL_SECTION_SEPARATOR = "@#$#@#$#@\n"  # between the sections of a .nlogo file
CODE_SECTION_INDEX, WIDGETS_SECTION_INDEX, EXPERIMENTS_SECTION_INDEX = 0, 1, 7
# An installed package with the custom learners "rota" and "fault-injecting".
USER_PACKAGE_PATH = str(DATA_DIRECTORY / "user_package")


def find_installed_netlogos():
    """Return the supported installations, and the reason to skip tests if there are none."""
    try:
        installations = [
            netlogo for netlogo in list_installations() if netlogo.release >= MIN_RELEASE
        ]
        for netlogo in installations:
            find_java(netlogo, in_process=True)
    except pyimos_bridge.NetLogoNotFound as error:
        return [], str(error)
    return installations, "Only NetLogo versions older than 6.4 were found."


class _RemoteCaller:
    def call_function(self, function, arguments, options):
        return function(*arguments, **options)


def _open_model(*arguments, **options):
    return pyimos_bridge.NetLogo(*arguments, **options)


def _initialize_host_process(netlogo_home):
    os.environ["NETLOGO_HOME"] = netlogo_home
    os.environ.pop("PYIMOS_PYTHON", None)
    # Make the custom learners importable here and in the child processes that NetLogo starts.
    os.environ["PYTHONPATH"] = USER_PACKAGE_PATH
    sys.path.append(USER_PACKAGE_PATH)


class _HostManager(BaseManager):
    pass


_HostManager.register("create_caller", _RemoteCaller)
_HostManager.register(
    "open_model",
    _open_model,
    exposed=["command", "report", "set", "trace", "learner", "learners", "names", "close"],
)


class NetLogoHost:
    """A spawned Python process that hosts one NetLogo installation."""

    def __init__(self, netlogo):
        self.netlogo = netlogo
        self._manager = _HostManager(ctx=multiprocessing.get_context("spawn"))
        self._manager.start(_initialize_host_process, [str(netlogo.home)])
        self._caller = self._manager.create_caller()
        self._open_models = []

    def open_untracked(self, model, **options):
        """Return a proxy of a `pyimos_bridge.NetLogo` in the process. The caller must close it."""
        return self._manager.open_model(model, **options)

    def open(self, model, **options):
        """Return a proxy of a `pyimos_bridge.NetLogo` that `close_models` closes."""
        self._open_models.append(self.open_untracked(model, **options))
        return self._open_models[-1]

    def call_function(self, function, *arguments, **options):
        """Call the module-level `function` in the host process."""
        return self._caller.call_function(function, arguments, options)

    def close_models(self):
        while self._open_models:
            with contextlib.suppress(Exception):
                self._open_models.pop().close()

    def stop(self):
        self._manager.shutdown()


def write_model(
    directory, code, *, experiments=(), name="model.nlogo", extensions="imos", widgets=()
):
    """Write a model with `code`, the XML `experiments`, `widgets` and the template model's view."""
    sections = (
        pyimos_bridge.model_path("template")
        .read_text(encoding="utf-8")
        .split(MODEL_SECTION_SEPARATOR)
    )
    sections[CODE_SECTION_INDEX] = f"extensions [ {extensions} ]\n{code}\n"
    view = sections[WIDGETS_SECTION_INDEX].split("\n\n")[0]
    sections[WIDGETS_SECTION_INDEX] = "".join(f"{widget}\n\n" for widget in (view, *widgets))
    sections[EXPERIMENTS_SECTION_INDEX] = (
        f"<experiments>{''.join(experiments)}</experiments>\n" if experiments else ""
    )
    path = Path(directory, name)
    path.write_text(MODEL_SECTION_SEPARATOR.join(sections), encoding="utf-8")
    return path


def build_plot_widget(name, pen_code):
    fields = ["PLOT", 0, 0, 200, 150, name, "NIL", "NIL", 0.0, 10.0, 0.0, 10.0, "true", "false"]
    pen = f'"default" 1.0 0 -16777216 true "" "{pen_code}"'
    return "\n".join(map(str, [*fields, '"" ""', "PENS", pen]))


def build_slider_widget(name, value):
    fields = ["SLIDER", 0, 0, 170, 33, name, name, 0, 100, value, 1, 1, "NIL", "HORIZONTAL"]
    return "\n".join(map(str, fields))


def build_experiment_xml(name, *, runs, steps, metrics=(), setup="setup", go="go"):
    metrics_xml = "".join(f"<metric>{escape(metric)}</metric>" for metric in metrics)
    return (
        f'<experiment name="{name}" repetitions="{runs}" runMetricsEveryStep="false">'
        f"<setup>{escape(setup)}</setup><go>{escape(go)}</go>"
        f'<timeLimit steps="{steps}"/>{metrics_xml}</experiment>'
    )


def start_stock_netlogo(netlogo, *arguments, environment, **popen_options):
    """Install the extension, and start headless NetLogo with its own launcher or script.

    The test must use the `home` fixture.
    """
    install_extension(netlogo)
    if netlogo.console_launcher:
        command = [netlogo.console_launcher, "--headless"]
    else:
        command = [netlogo.home / "netlogo-headless.sh"]
    options = " ".join(f'"{text}"' for text in (*OFFLINE_JAVA_OPTIONS, *list_user_home_options()))
    options += f" {os.environ.get('JAVA_TOOL_OPTIONS', '')}"
    environment = {**os.environ, "JAVA_TOOL_OPTIONS": options, **environment}
    command += ["--threads", "1"]  # on one core, NetLogo's default is 0
    return subprocess.Popen([*command, *arguments], env=environment, **popen_options)


def run_stock_experiment(netlogo, model, experiment, *arguments, **environment):
    """Run `experiment` in a stock NetLogo, and return the table's path and the stderr."""
    table = Path.cwd() / "table.csv"
    options = ["--model", model, "--experiment", experiment, "--table", table, *arguments]
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    process = start_stock_netlogo(netlogo, *options, environment=environment, **pipes)
    try:
        stderr = process.communicate(timeout=200)[1].decode(errors="replace")
    finally:
        process.kill()
    assert process.returncode == 0, stderr
    return table, stderr
