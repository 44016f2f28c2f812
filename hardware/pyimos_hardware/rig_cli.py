"""The command `pyimos rig`."""

from typing import Any

import click


@click.command(context_settings={"show_default": True})
@click.argument("picture", required=False)
@click.option("--port", default=0, help="TCP port; 0 selects a free port.")
@click.option("--size", default=(320, 240), type=(int, int), metavar="WIDTH HEIGHT")
@click.option("--fps", default=30.0, help="Frames per second.")
@click.option("--latency", default=0.1, help="Stream latency in seconds.")
@click.option("--backlash", default=0.3, help="Degrees that a motor loses on reversing.")
@click.option("--noise", default=0.02, help="Standard deviation of pixel noise, where white is 1.")
@click.option("--speed", default=200.0, help="Motor speed in degrees per second.")
@click.option("--scale", default=8.0, help="Pixels per degree.")
@click.option("--roll", default=0.0, help="Degrees between the motors' axes and the frame's.")
def rig(picture: str | None, **options: Any) -> None:
    """Simulate a camera on a pan and tilt mount.

    The scene is the image file PICTURE, or a sample photograph. The server listens only on
    127.0.0.1.
    """
    from pyimos_hardware.rig import Rig

    with Rig(picture, **options) as simulator:
        click.echo("The rig is running until Ctrl-C. In another terminal:\n")
        click.echo(f"  pyimos gaze --camera {simulator.address} --mount rig")
        while not simulator.closed.wait(0.5):  # on Windows, Ctrl-C cannot end an unlimited wait
            pass
