"""A maze world in which the agent detects pits by whisking the floor."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pyimos.core.errors import make_unknown_name_error
from pyimos.core.files import PathLike
from pyimos.worlds.embedded import Proclivities
from pyimos.worlds.map_files import MapLike
from pyimos.worlds.mazes import HEADING_OFFSETS, Maze

WHISK_ACTION = "~"
WHISK_PROCLIVITY = -1


class Textures(Maze):
    """A path of tiles between pits. One texture lies before every pit, and nowhere else.

    Map: textures, or any maze, whose walls (#) are then the pits.
    Interactions: move, which is f if the agent falls into a pit and climbs back; turn; and
    whisk (~), whose outcome is the cluster of a new signal of the floor ahead, from "1" up.
    What to expect: IMOS learns to whisk before it moves, and to turn away from one cluster.
    Source: the sense is that of Hafner et al. (2004); the world is original to pyimos.

    `hazard` is the texture before a pit: by default sandpaper, or else the first texture. For
    `recordings`, `rig`, `clusters` and `shuffled`, see `pyimos.whisker.touch.WhiskerSensor`.
    """

    MAP = "textures"
    PROCLIVITIES: ClassVar = {">": (10, -20), "v": (-2, -2), "^": (-2, -2)}
    TURNS_SENSE_WALLS = False

    def __init__(
        self,
        *,
        map: MapLike | None = None,
        proclivities: Proclivities = (),
        noise: float = 0,
        recordings: PathLike | None = None,
        rig: Mapping[str, Any] | None = None,
        hazard: str | None = None,
        clusters: int | None = None,
        shuffled: bool = False,
        seed: int = 0,
    ) -> None:
        from pyimos.whisker.touch import WhiskerSensor

        super().__init__(map=map, noise=noise, seed=seed)
        self.columns.insert(3, "texture")
        self.sensor = WhiskerSensor(
            recordings=recordings, rig=rig, clusters=clusters, shuffled=shuffled, seed=seed
        )
        textures = self.sensor.textures
        # The command line parses a directory name such as 80 (a grit size) as a number.
        default_hazard = "sandpaper" if "sandpaper" in textures else textures[0]
        self.hazard = default_hazard if hazard is None else str(hazard)
        if self.hazard not in textures:
            raise make_unknown_name_error("texture", hazard, textures)
        self.safe_textures = [texture for texture in textures if texture != self.hazard]
        for cluster in range(1, len(self.sensor) + 1):
            self.interactions.declare(WHISK_ACTION, str(cluster), WHISK_PROCLIVITY)
        self.revalue(proclivities)

    def enact(self, action: str) -> str:
        if action != WHISK_ACTION:
            return super().enact(action)
        self.flipped = False
        return str(self.sensor.whisk_texture(self.get_texture_ahead()))

    def get_texture_ahead(self) -> str:
        if not self._is_free(0):
            return self.hazard
        dx, dy = HEADING_OFFSETS[self.heading]
        return self.safe_textures[(self.x + dx + 2 * (self.y + dy)) % len(self.safe_textures)]

    def get_state(self) -> tuple[Any, ...]:
        return (*super().get_state(), self.get_texture_ahead())

    def close(self) -> None:
        self.sensor.close()
