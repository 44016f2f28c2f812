"""Everything about devices that differs between Linux, macOS and Windows."""

import os
import sys

import cv2

from pyimos.core.errors import PyimosError

# Of the Windows backends, only DirectShow reports pan and tilt.
CAMERA_BACKENDS = {"win32": cv2.CAP_DSHOW, "linux": cv2.CAP_V4L2}
CAMERA_PERMISSION_HINTS = {
    # OpenCV does not wait for the answer to the system's dialog.
    "darwin": "The first attempt fails while macOS asks for permission: allow this terminal or "
    "NetLogo under Privacy & Security > Camera, and try again.",
    "win32": "Desktop apps must be allowed under Settings > Privacy > Camera.",
    "linux": "Your user must be allowed to open it, usually through the group video.",
}


def get_camera_backend() -> int:
    return CAMERA_BACKENDS.get(sys.platform, cv2.CAP_ANY)


def get_camera_permission_hint() -> str:
    return CAMERA_PERMISSION_HINTS.get(sys.platform, CAMERA_PERMISSION_HINTS["linux"])


def open_pseudo_terminal() -> tuple[int, int, str]:
    """Return the master and slave descriptors of a raw pseudo-terminal, and the slave's path."""
    if sys.platform == "win32":
        raise PyimosError("A fake servo controller needs a pseudo-terminal, so Linux or macOS.")
    import tty

    master_fd, slave_fd = os.openpty()
    tty.setraw(slave_fd)
    return master_fd, slave_fd, os.ttyname(slave_fd)
