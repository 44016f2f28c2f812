"""Hosting a NetLogo workspace in this process, and the in-process transport."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any, Self, TypeVar

import jpype
import pynetlogo

from pyimos.core.errors import InputError, make_unknown_name_error
from pyimos.core.files import PathLike
from pyimos.traces.columns import to_frame
from pyimos_bridge.errors import NetLogoError
from pyimos_bridge.host.error_messages import format_code_error, format_open_error
from pyimos_bridge.host.java_values import (
    convert_java_error,
    convert_netlogo_value,
    list_lowercase_names,
)
from pyimos_bridge.host.jvm import Jvm, ensure_jvm
from pyimos_bridge.host.literals import literal
from pyimos_bridge.host.model_files import (
    build_directory_command,
    is_bundled_model,
    model_path,
    require_supported_format,
)
from pyimos_bridge.installation.discovery import Installation
from pyimos_bridge.server.session import Session
from pyimos_bridge.state.loading import unfreeze_objects

if TYPE_CHECKING:
    import pandas as pd

    from pyimos_bridge.state.agent import Agent

T = TypeVar("T")

TRANSPORTS = ("jpype", "pipe")
INTERRUPT_POLL_SECONDS = 0.1

_thread_locals = threading.local()


class NetLogo:
    """A model in a headless NetLogo that runs inside this process.

    Use it as a context manager, or call `close`. Any thread may call its methods.

    Parameters
    ----------
    model : str or path-like
        A .nlogo or .nlogox file, or the name of a bundled model. Paths in a bundled model are
        relative to the working directory, and in any other to its own directory.
    netlogo : str, path-like or Installation, optional
        A version such as "6.4", or an installation directory. The default is
        ``NETLOGO_HOME`` if that is set, and otherwise the newest release.
    record : bool, default True
        Record every step since the last ``clear-all``, for `trace`.
    transport : {"jpype", "pipe"}, default "jpype"
        "jpype" runs the learners in this process. "pipe" runs them in a child process, as a
        stock NetLogo does, so the learners and the trace are not accessible from Python.

    Attributes
    ----------
    path : Path
        The model file.
    installation : Installation
        The NetLogo that runs the model.
    link : pynetlogo.NetLogoLink
        The underlying link, for helpers such as ``patch_report``.

    Raises
    ------
    NetLogoError
        If NetLogo cannot start, or the model does not compile.
    """

    def __init__(
        self,
        model: PathLike,
        *,
        netlogo: PathLike | Installation | None = None,
        record: bool = True,
        transport: str = "jpype",
    ) -> None:
        if transport not in TRANSPORTS:
            raise make_unknown_name_error("transport", transport, TRANSPORTS)
        self.path = model_path(model)
        jvm = ensure_jvm(netlogo)
        self.installation = jvm.netlogo
        require_supported_format(self.path, self.installation)
        self._session = Session(record=record) if transport == "jpype" else None
        self._owner_pid = os.getpid()
        self._workspace: Any = None
        # One worker thread makes every Java call, so that any thread can call and Ctrl-C can halt.
        self._executor = ThreadPoolExecutor(1, "NetLogo", _attach_thread_to_jvm)
        atexit.register(self.close)
        try:
            self._executor.submit(self._create_workspace, jvm).result()
            self._run_on_worker(self._open_model)
            if is_bundled_model(self.path):
                self.command(build_directory_command())
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def command(self, code: str) -> None:
        """Run NetLogo commands as the observer.

        Parameters
        ----------
        code : str
            One or more commands. Ctrl-C halts them, and the model remains usable.

        Raises
        ------
        NetLogoError
            If `code` does not compile, or raises a runtime error.
        """
        self._run_on_worker(lambda: self._workspace.command(code))

    def report(self, code: str) -> Any:
        """Evaluate a NetLogo reporter as the observer.

        Parameters
        ----------
        code : str
            A reporter expression.

        Returns
        -------
        bool, float, str, list or None
            The value. ``nobody`` becomes None, an agent its name, and an agentset a list of names.
            A matrix, an array or a table becomes a list of its rows, items or pairs.

        Raises
        ------
        NetLogoError
            If `code` does not compile, or raises a runtime error.
        """
        return self._run_on_worker(lambda: convert_netlogo_value(self._workspace.report(code)))

    def call(self, function: Callable[[Any], T]) -> T:
        """Call a function that uses NetLogo's Java API.

        Parameters
        ----------
        function : callable
            It receives the ``HeadlessWorkspace``, on the thread that makes this model's Java
            calls, so it must not call this object's methods.

        Returns
        -------
        object
            The result of `function`.
        """
        return self._run_on_worker(lambda: function(self._workspace))

    def set(self, variable: str, value: object) -> None:
        """Set a global variable, such as a slider.

        Parameters
        ----------
        variable : str
            The name of the variable.
        value : object
            Any value that `literal` accepts.
        """
        if not re.fullmatch(r'[^\s\[\](){}",;]+', variable):
            raise InputError(f"variable must be a NetLogo identifier, not {variable!r}.")
        self.command(f"set {variable} {literal(value)}")

    def set_run_number(self, number: int) -> None:
        """Set the value of ``behaviorspace-run-number``.

        Parameters
        ----------
        number : int
            The run number.
        """
        self._run_on_worker(lambda: self._workspace.behaviorSpaceRunNumber(number))

    def widgets(self) -> dict[str, list[Any] | None]:
        """Return the global variables that widgets define.

        Returns
        -------
        dict of str to list or None
            For each lowercase name, the choices of a chooser, or None for any other widget.
        """

        def read_choices(index: int) -> Any:
            constraint = self._workspace.world().observer().constraint(index)
            if not hasattr(constraint, "acceptedValues"):
                return None
            return convert_netlogo_value(constraint.acceptedValues())

        def read_widgets() -> dict[str, list[Any] | None]:
            names = list_lowercase_names(self._workspace.world().program().interfaceGlobals())
            return {name: read_choices(index) for index, name in enumerate(names)}

        return self._run_on_worker(read_widgets)

    def names(self) -> list[str]:
        """Return the names that the model defines.

        Returns
        -------
        list of str
            The global variables, then the procedures, in lowercase.
        """

        def read_names() -> list[str]:
            global_names = list_lowercase_names(self._workspace.world().program().globals())
            # The keys' type differs between NetLogo versions.
            procedures = self._workspace.procedures().valuesIterator()
            procedure_names = []
            while procedures.hasNext():
                procedure_names.append(str(procedures.next().name()).lower())
            return global_names + procedure_names

        return self._run_on_worker(read_names)

    @property
    def ticks(self) -> float | None:
        """The tick counter, or None before ``reset-ticks``."""
        ticks = self._run_on_worker(lambda: float(self._workspace.world().ticks()))
        return None if ticks < 0 else ticks

    def trace(self) -> pd.DataFrame:
        """Return the steps of every learner since the last ``clear-all``.

        Returns
        -------
        pandas.DataFrame
            A trace, with one row per step.

        Raises
        ------
        InputError
            If nothing is being recorded, or `transport` is "pipe".
        """
        recorder = self.session.recording.recorder
        if recorder is None:
            raise InputError(
                "No trace was recorded, because the model was opened with record=False."
            )
        is_pending = any(agent.has_pending_decision for agent in self.session.agents.values())
        if is_pending and self._workspace is not None:
            self.agents()  # ends the episodes of dead turtles
        self.session.state.end_dead_episodes()  # of those that a monitor has found
        return self._run_on_worker(lambda: to_frame(*recorder.build_table_and_settings()))

    def learner(self, who: int = 0) -> Any:
        """Return the learner of a turtle.

        Parameters
        ----------
        who : int, default 0
            The turtle's who number.

        Returns
        -------
        Learner
            The object that the model steps, not a copy.
        """
        return self.agent(who).learner

    def learners(self) -> dict[int, Any]:
        """Return the learner of every turtle that has one.

        Returns
        -------
        dict of int to Learner
            The objects that the model steps, by who number.
        """
        return {agent.who: agent.learner for agent in self.agents() if agent.who >= 0}

    def agents(self) -> list[Agent]:
        """Return the Python state of every live agent that has a learner.

        Returns
        -------
        list of Agent
            Turtles, patches, links and the observer, as described under `agent`.
        """
        if self._extension is not None:
            self.report("imos:learner-count")  # prunes dead turtles, whose numbers can be reused
            self.session.state.end_dead_episodes()  # the caller may freeze or save a learner
        return [agent for agent in self.session.agents.values() if agent.has_learner]

    def agent(self, who: int) -> Agent:
        """Return the Python state of a turtle that has a learner.

        Parameters
        ----------
        who : int
            The turtle's who number.

        Returns
        -------
        Agent
            An object with the attributes `who`, `name`, `learner` and `interactions`.

        Raises
        ------
        InputError
            If the turtle does not exist or has no learner.
        """
        for agent in self.agents():
            if agent.who == who:
                return agent
        raise InputError(f"No turtle with who number {who} has a learner.")

    @property
    def session(self) -> Session:
        """The Python side of the extension, with the attributes `agents` and `recording`."""
        if self._session is None:
            raise InputError('With transport="pipe", the learners are in another process.')
        return self._session

    def close(self) -> None:
        """Write the trace if the model has called ``imos:record``, and release the workspace."""
        atexit.unregister(self.close)
        if self._owner_pid != os.getpid():
            return
        workspace, self._workspace = self._workspace, None
        if workspace is not None:
            workspace.halt()
        self._executor.shutdown()
        if workspace is not None:
            workspace.dispose()
            self.link.link = self._extension = None
        unfreeze_objects()
        if self._session is not None:
            self._session.state.finish_run()

    def _create_workspace(self, jvm: Jvm) -> None:
        self.link = pynetlogo.NetLogoLink(
            netlogo_home=str(jvm.netlogo.home), jvm_path="already started"
        )
        # Use the workspace directly: pynetlogo's open downloads extensions, and its report fails
        # on lists of mixed types.
        field = self.link.link.getClass().getDeclaredField("workspace")
        field.setAccessible(True)
        self._workspace = field.get(self.link.link)
        # Append the JVM's extensions directory to the search path, posing as a model directory.
        directory_proxy = jpype.JProxy(
            "org.nlogo.workspace.ExtendableWorkspace",
            {"attachModelDir": lambda path: str(jvm.extensions_directory / str(path))},
        )
        loader = jpype.JClass("org.nlogo.workspace.JarLoader")(directory_proxy)
        self._workspace.getExtensionManager().addLoader(loader)

    def _open_model(self) -> None:
        # As in BehaviorSpace, a plot whose code does not compile is not drawn.
        actions = jpype.JClass("org.nlogo.api.PlotCompilationErrorActionJ")
        self._workspace.setPlotCompilationErrorAction(actions.IGNORE())
        try:
            self._workspace.open(str(self.path), False)
        except jpype.JException as error:
            message = format_open_error(convert_java_error(error), self.path, self.installation)
            raise NetLogoError(message) from None
        self._extension = None
        for extension in self._workspace.getExtensionManager().loadedExtensions():
            if extension.getClass().getName() == "imosbridge.ImosExtension":
                self._extension = extension
                if self._session is not None:
                    methods = {"apply": _make_request_callback(self._session)}
                    extension.accept(jpype.JProxy("java.util.function.UnaryOperator", methods))

    def _run_on_worker(self, function: Callable[[], T]) -> T:
        """Return `function()` from the worker thread, halting NetLogo if interrupted."""
        if self._owner_pid != os.getpid():
            ensure_jvm(None)  # raises the error that explains the fork
        if self._workspace is None:
            raise NetLogoError("This model has been closed.")
        future = self._executor.submit(self._translate_java_errors, function)
        try:
            while not future.done():  # on Windows, Ctrl-C does not interrupt a wait
                with contextlib.suppress(TimeoutError):
                    future.exception(INTERRUPT_POLL_SECONDS)
            return future.result()
        except BaseException:
            while not future.done():
                self._workspace.halt()
                wait([future], INTERRUPT_POLL_SECONDS)
            raise

    def _translate_java_errors(self, function: Callable[[], T]) -> T:
        try:
            return function()
        except jpype.JException as error:
            raise NetLogoError(format_code_error(convert_java_error(error), self.path)) from None


def _attach_thread_to_jvm() -> None:
    thread_class = jpype.JClass("java.lang.Thread")
    # NetLogo's threads inherit the daemon flag, so none of them can block Python's exit.
    thread_class.attachAsDaemon()
    thread_class.currentThread().setContextClassLoader(
        jpype.JClass("java.lang.ClassLoader").getSystemClassLoader()
    )


def _make_request_callback(session: Session) -> Callable[[Any], str]:
    handle_request = session.handle_request

    def serve_request(request: Any) -> str:
        # Retain the Python thread state, which JPype would create and destroy in every call.
        if not hasattr(_thread_locals, "gil_state"):
            _thread_locals.gil_state = ctypes.pythonapi.PyGILState_Ensure()
        return handle_request(str(request)).decode()

    return serve_request
