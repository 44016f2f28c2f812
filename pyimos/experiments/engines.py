"""Engines, which execute the steps of a world."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from pyimos.core.errors import InputError
from pyimos.core.registry import Registry
from pyimos.traces.log import LifeLog
from pyimos.worlds.protocol import World, split_result

ENGINES = Registry(
    "engine", "pyimos.engines", {"python": "pyimos.experiments.engines:PythonEngine"}
)


class Engine(Protocol):
    """The interface of the entry-point group ``pyimos.engines``.

    An engine is constructed as ``factory(world, log, seed)``, and passes every step to `log`.
    """

    def advance(self, steps: int, stopping: Callable[[], object]) -> None:
        """Execute a batch of steps.

        Parameters
        ----------
        steps : int
            The number of steps.
        stopping : callable
            Returns a true value once the engine may end the batch early.
        """

    def set_map(self, map: Any) -> Sequence[str] | None:
        """Replace the world's map.

        Parameters
        ----------
        map : str, path or sequence of str
            The new map, as for `Life.change`.

        Returns
        -------
        sequence of str or None
            The rows of the new map, if the world exposes them.
        """

    def proclivities_changed(self) -> None:
        """Synchronize the engine after the world's proclivities have changed."""

    def close(self) -> None:
        """Release the engine's resources."""


class PythonEngine:
    """The default engine, which calls the world object's `enact` method directly."""

    def __init__(self, world: World, log: LifeLog, seed: int) -> None:
        self._world: Any = world
        self._log = log

    def advance(self, steps: int, stopping: Callable[[], object]) -> None:
        log, enact = self._log, self._world.enact
        column_count = len(getattr(self._world, "columns", ()))
        observe: Callable[[], Sequence[Any]] = self._world.observe if column_count else tuple
        for _ in range(steps):
            if stopping():
                return
            outcome, proclivity = split_result(enact(log.action))
            state = observe()
            if len(state) != column_count:
                raise InputError(
                    f"observe() returned {len(state)} values for {column_count} columns."
                )
            log.step(outcome, proclivity, state)

    def set_map(self, map: Any) -> Sequence[str] | None:
        self._world.set_map(map)
        return getattr(self._world, "map_rows", None)

    def proclivities_changed(self) -> None:
        pass

    def close(self) -> None:
        pass
