"""The "netlogo" engine, which simulates a built-in world with the corresponding NetLogo model."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pyimos.core.errors import InputError
from pyimos.core.random_streams import make_random_stream
from pyimos.traces.log import LifeLog
from pyimos.worlds.map_files import read_map
from pyimos.worlds.protocol import World
from pyimos_bridge.adapters.model_bindings import get_model_binding
from pyimos_bridge.host.literals import literal
from pyimos_bridge.installation.discovery import find_netlogo

if TYPE_CHECKING:
    from pyimos_bridge.host.workspace import NetLogo

# Trace column -> NetLogo variable, where the two differ by more than "_" for "-".
COLUMN_VARIABLES = {"x": "xcor", "y": "ycor", "flipped": "flipped?"}

# Opening a model takes longer than most lives, so one instance of each is cached by name.
_idle_models: "dict[str, NetLogo]" = {}


class NetLogoEngine:
    """Runs the model bound to `world`, whose turtle 0 steps the learner of `log`."""

    def __init__(self, world: World, log: LifeLog, seed: int) -> None:
        self._world: Any = world
        self._log = log
        self._binding = get_model_binding(world)
        find_netlogo()  # report a missing NetLogo before the slow imports
        from pyimos_bridge.host.workspace import NetLogo

        idle_model = _idle_models.pop(self._binding.model, None)
        self._model = idle_model or NetLogo(self._binding.model, record=False)
        try:
            self._set_widgets()
            netlogo_seed = int(make_random_stream("netlogo", seed).random() * 2**31)
            self._model.command(f"random-seed {netlogo_seed}")
            self._set_up_model()
        except BaseException:
            self._model.close()
            raise

    @staticmethod
    def versions() -> dict[str, str]:
        return {"NetLogo": find_netlogo().version}

    def advance(self, steps: int, should_stop: Callable[[], object]) -> None:
        self._model.command(f"repeat {steps} [ go ]")

    def set_map(self, map: Any) -> Sequence[str]:
        rows = read_map(map, needs_agent=False).rows
        fits_world = self._model.report(f"fits? {literal(rows)}")
        if not fits_world and read_map(rows, needs_agent=False).start is None:
            raise InputError("In NetLogo, a map larger than the first must mark the agent's cell.")
        # The Python world validates the map against the turtle's current position.
        self._world.x, self._world.y = self._model.report("[list xcor ycor] of turtle 0")
        self._world.set_map(rows)
        if fits_world:
            self._model.command(f"change-map {literal(rows)}")
        else:
            self._set_up_model()  # resizing kills the turtle, so a new turtle continues the life
        return rows

    def proclivities_changed(self) -> None:
        self._set_widgets()
        if self._binding.post_revalue_command:
            self._model.command(self._binding.post_revalue_command)

    def close(self) -> None:
        self._model.command("clear-all")  # releases the learner and any open device
        if _idle_models.setdefault(self._binding.model, self._model) is not self._model:
            self._model.close()

    def _set_up_model(self) -> None:
        self._model.command(f"setup-with {literal(self._world.map_rows)}")
        self._model.agent(0).continue_life(self._log)
        self._model.session.state.watch_variables(
            [COLUMN_VARIABLES.get(name, name.replace("_", "-")) for name in self._world.columns]
        )
        self._model.command("ask turtle 0 [ set action imos:start ]")

    def _set_widgets(self) -> None:
        widget_values = self._binding.widgets(self._world)
        self._model.command(
            " ".join(f"set {name} {literal(value)}" for name, value in widget_values.items())
        )
