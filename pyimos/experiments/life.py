"""Running one life: a learner in a world, recorded as a trace."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self

from pyimos.core.errors import InputError, format_value, make_unknown_name_error, validate_integer
from pyimos.core.files import PathLike
from pyimos.core.interactions import InteractionKey, Interactions, validate_proclivity
from pyimos.core.random_streams import validate_seed
from pyimos.core.signals import defer_interrupt
from pyimos.experiments.engines import ENGINES, Engine
from pyimos.experiments.factories import (
    Options,
    build_learner,
    build_world,
    freeze_temporarily,
    is_learner_file,
    split_options,
)
from pyimos.learners.interaction_updates import get_current_interactions, revalue_interaction
from pyimos.learners.protocol import Learner
from pyimos.learners.registry import get_learner_name
from pyimos.learners.seeding import reseed_learner
from pyimos.traces.columns import to_frame, validate_custom_columns
from pyimos.traces.log import LifeLog
from pyimos.traces.recorder import Recorder
from pyimos.traces.settings import LifeSettings
from pyimos.worlds.embedded import (
    EmbeddedWorld,
    Proclivities,
    find_interaction_key,
    normalize_proclivities,
)
from pyimos.worlds.map_files import MapLike, read_map
from pyimos.worlds.protocol import World

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

MAX_STEPS = 50_000_000
PROGRESS_INTERVAL_STEPS = 500
CHANGE_KEYS = ("map", "proclivities")

Changes = Mapping[int, Mapping[str, Any]]


class Life:
    """A life that can be run in stages, with changes to the world between them.

    Use it as a context manager, or call `close`, if the engine or the world holds a NetLogo
    workspace or a device.

    Parameters
    ----------
    world : str, path or World
        A world's name, a map or ``.pomdp`` file, or an object with `interactions` and ``enact``.
    learner : str, path or Learner, default "imos"
        A learner's name, a learner file or a learner object. A file or an object continues from
        its state and keeps its own proclivities.
    seed : int, optional
        The seed from which the learner and the world derive independent random streams; 0 if
        omitted. A learner object is reseeded with it, unless it is omitted or is the learner's.
    engine : str, default "python"
        "python", or "netlogo" to run the world's NetLogo model.
    freeze : bool, default False
        Whether a learner file or object acts without learning or exploring during this life.
    learner_options, world_options : mapping, optional
        Options for only the learner or only the world, as needed for a name that both accept.
    recorder : Recorder, optional
        The object that receives each step. By default, a new one that keeps the whole trace.
    **options
        Options of the learner or the world, routed by name as in `pyimos.run`.

    Attributes
    ----------
    learner : Learner
        The learner object.
    world : World
        The world object.
    """

    def __init__(
        self,
        world: PathLike | World,
        learner: PathLike | Learner = "imos",
        *,
        seed: int | None = None,
        engine: str = "python",
        freeze: bool = False,
        learner_options: Mapping[str, Any] | None = None,
        world_options: Mapping[str, Any] | None = None,
        recorder: Recorder | None = None,
        **options: Any,
    ) -> None:
        requested_seed, seed = seed, validate_seed(0 if seed is None else seed)
        is_new_learner = isinstance(learner, str) and not is_learner_file(learner)
        if validate_freeze(freeze) and is_new_learner:
            raise InputError(
                f"freeze needs a trained learner, but {format_value(learner)} names a new one. "
                "Pass a learner file as the learner."
            )
        all_learner_options, all_world_options = split_options(world, learner, options)
        all_learner_options |= learner_options or {}
        all_world_options |= world_options or {}
        proclivities = normalize_proclivities(all_world_options.pop("proclivities", ()))

        with ExitStack() as exit_stack:
            self.world = build_world(world, seed, all_world_options)
            if self.world is not world and hasattr(self.world, "close"):
                exit_stack.callback(self.world.close)
            interactions = Interactions(self.world.interactions)
            for key, proclivity in _revalue_world(self.world, proclivities, interactions).items():
                interactions.revalue(*key, proclivity)
            self.learner = build_learner(learner, interactions, seed, all_learner_options)
            if requested_seed is not None:
                reseed_learner(self.learner, seed)
            if freeze:
                exit_stack.enter_context(freeze_temporarily(self.learner))
            # A Gymnasium world passes its observations directly to a learner that takes them.
            self._driver = self.learner
            if hasattr(self.world, "adapt_learner"):
                self._driver = self.world.adapt_learner(self.learner)
            self._interactions = get_current_interactions(self._driver, interactions)
            # A built-in world's values are constant, so a learner object keeps its own there.
            is_built_in = isinstance(self.world, EmbeddedWorld) and not is_new_learner
            self._overridden_keys = set(self._interactions.proclivities if is_built_in else ())
            self._apply_proclivities(proclivities)

            world_settings = _build_world_settings(world, all_world_options, proclivities)
            settings = {"seed": seed, "engine": engine, **world_settings}
            settings["learner"] = get_learner_name(self.learner)
            if freeze or getattr(self.learner, "frozen", False):
                settings["frozen"] = True
            map_rows = getattr(self.world, "map_rows", None)
            self._log = LifeLog(self._driver, self._interactions, settings, map_rows)
            self._log.overridden_keys = self._overridden_keys
            self._recorder = Recorder() if recorder is None else recorder
            self._recorder.set_custom_columns(
                validate_custom_columns(getattr(self.world, "columns", ()))
            )
            self._log.start_recording(self._recorder)
            self._engine: Engine = ENGINES.get_factory(engine)(self.world, self._log, seed)
            exit_stack.callback(self._engine.close)
            self._exit_stack = exit_stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def steps(self) -> int:
        """The number of steps taken so far."""
        return self._log.steps

    def run(
        self,
        steps: int,
        *,
        changes: Changes | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> Self:
        """Take more steps.

        Parameters
        ----------
        steps : int
            The number of additional steps.
        changes : mapping, optional
            ``{step: {"map": ..., "proclivities": ...}}``. Each change is applied after its step,
            counted from the start of this call.
        progress : callable, optional
            Called after each batch of steps with the size of the batch.

        Returns
        -------
        Life
            This object.
        """
        steps = validate_steps(steps)
        changes_by_step = self.checked_changes(changes or {}, steps)
        start_step = self.steps
        with defer_interrupt() as is_interrupted:
            for offset in sorted({*changes_by_step, steps}):
                stop_step = start_step + offset
                while (remaining_steps := stop_step - self.steps) and not is_interrupted():
                    batch_start_step = self.steps
                    batch_size = min(remaining_steps, PROGRESS_INTERVAL_STEPS)
                    self._engine.advance(batch_size, is_interrupted)
                    if progress is not None:
                        progress(self.steps - batch_start_step)
                if offset in changes_by_step and not is_interrupted():
                    self.change(**changes_by_step[offset])
        return self

    def change(self, *, map: MapLike | None = None, proclivities: Proclivities = ()) -> Self:
        """Change the world's map, its proclivities or both, which starts a new phase.

        Parameters
        ----------
        map : str, path or sequence of str, optional
            The name of a built-in map, a map file, or the rows of a map.
        proclivities : mapping, optional
            New proclivities by interaction or feature, such as ``{">f": -3}``.

        Returns
        -------
        Life
            This object.
        """
        if map is not None:
            self._require_map_support()
            self._log.set_map(self._engine.set_map(map))
        self._apply_proclivities(proclivities)
        self._engine.proclivities_changed()
        return self

    def trace(self) -> pd.DataFrame:
        """Return the trace so far.

        Returns
        -------
        pandas.DataFrame
            One row per step, with the life's settings in `attrs`.
        """
        return to_frame(*self.table())

    def table(self) -> tuple[pa.Table, dict[str, LifeSettings]]:
        """Return the trace so far as an Arrow table.

        Returns
        -------
        table : pyarrow.Table
            One row per step.
        settings : dict
            The life's settings, keyed by its name.
        """
        return self._recorder.build_table_and_settings()

    def close(self) -> None:
        """Close the engine, and the world unless the caller passed it as an object."""
        self._exit_stack.close()

    def checked_changes(self, changes: Changes, steps: int) -> dict[int, Mapping[str, Any]]:
        """Validate a schedule of changes, so that a long run fails before its first step.

        Parameters
        ----------
        changes : mapping
            The schedule, as for `run`.
        steps : int
            The last step at which a change is allowed.

        Returns
        -------
        dict
            `changes`, with integer keys.

        Raises
        ------
        InputError
            If a step is out of range or a change is invalid for this world.
        """
        changes_by_step = {}
        for step, change in changes.items():
            if not isinstance(change, Mapping):
                raise InputError(
                    "Each value of changes must be a dict with the keys map or proclivities, "
                    f"not {format_value(change)}."
                )
            for key in change.keys() - set(CHANGE_KEYS):
                raise make_unknown_name_error("change key", key, CHANGE_KEYS)
            if "map" in change:
                self._require_map_support()
            if isinstance(self.world, EmbeddedWorld):
                self.world.validate_proclivities(change.get("proclivities", ()))
                if "map" in change:
                    read_map(change["map"], needs_agent=False)
            changes_by_step[validate_integer("A step in changes", step, 0, steps)] = change
        return changes_by_step

    def _apply_proclivities(self, proclivities: Proclivities) -> None:
        for key, proclivity in _revalue_world(self.world, proclivities, self._interactions).items():
            revalue_interaction(self._driver, self._interactions, *key, proclivity)
            self._overridden_keys.add(key)

    def _require_map_support(self) -> None:
        if not hasattr(self.world, "set_map"):
            raise InputError(f"A {type(self.world).__name__} has no map to change.")


def _build_world_settings(
    world: object, options: Options, proclivities: Mapping[Any, float]
) -> LifeSettings:
    """Return the world's entries in a life's settings. The map is stored per phase instead."""
    stored_options = {name: value for name, value in options.items() if name != "map"}
    if proclivities:
        stored_options["proclivities"] = {
            "".join(key): value for key, value in proclivities.items()
        }
    world_class = type(getattr(world, "unwrapped", world))  # skip Gymnasium's wrappers
    name = os.fspath(world) if isinstance(world, str | os.PathLike) else world_class.__name__
    return {"world": "a map" if "\n" in name else name, "world_options": stored_options}


def _revalue_world(
    world: World, proclivities: Proclivities, interactions: Interactions
) -> dict[InteractionKey, float]:
    """Apply `proclivities` to `world`, and return the new values of the affected `interactions`."""
    if isinstance(world, EmbeddedWorld):
        return world.revalue(proclivities, interactions.proclivities)
    values_by_key = {
        find_interaction_key(label, interactions): value
        for label, value in normalize_proclivities(proclivities).items()
    }
    return {key: validate_proclivity(*key, value) for key, value in values_by_key.items()}


def validate_steps(steps: object) -> int:
    return validate_integer("steps", steps, 0, MAX_STEPS)


def validate_freeze(freeze: object) -> bool:
    if freeze not in (True, False):
        raise InputError(f"freeze must be true or false, not {format_value(freeze)}.")
    return bool(freeze)


def run(
    world: PathLike | World,
    learner: PathLike | Learner = "imos",
    steps: int = 3000,
    seed: int | None = None,
    *,
    engine: str = "python",
    freeze: bool = False,
    changes: Changes | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run one life and return its trace.

    If Ctrl-C or an error ends the life early, the exception's attribute `trace` holds the steps
    taken so far.

    Parameters
    ----------
    world : str, path or World
        A world's name, a map or ``.pomdp`` file, or an object with `interactions` and ``enact``.
    learner : str, path or Learner, default "imos"
        A learner's name, a learner file or a learner object. A file or an object continues from
        its state and keeps its own proclivities.
    steps : int, default 3000
        The length of the life.
    seed : int, optional
        The seed from which the learner and the world derive independent random streams; 0 if
        omitted. A learner object is reseeded with it, unless it is omitted or is the learner's.
    engine : str, default "python"
        "python", or "netlogo" to run the world's NetLogo model.
    freeze : bool, default False
        Whether a learner file or object acts without learning or exploring during this life.
    changes : mapping, optional
        ``{step: {"map": ..., "proclivities": ...}}``. Each change is applied after its step.
    **options
        Options of the learner (``threshold=3``) or the world (``noise=0.05``, `map`,
        `proclivities`). Pass a name that both accept in `learner_options` or `world_options`.

    Returns
    -------
    pandas.DataFrame
        One row per step, with the life's settings in `attrs`.

    Raises
    ------
    InputError
        If a name, an option or a change is invalid.
    """
    steps = validate_steps(steps)
    with Life(world, learner, seed=seed, engine=engine, freeze=freeze, **options) as life:
        try:
            life.run(steps, changes=changes)
        except BaseException as error:
            if life.steps:
                vars(error)["trace"] = life.trace()
                error.add_note(f"The {life.steps:,} steps so far are in this exception's .trace.")
            raise
        return life.trace()
