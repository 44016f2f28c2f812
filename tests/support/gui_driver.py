"""Uses a model in NetLogo's real window, with a real pointer, and prints what happened as JSON.

python gui_driver.py NETLOGO_HOME MODEL [SCREENSHOT.png STEPS SEED]

It needs an X display and the installed extension. Python only moves the pointer and looks: the
extension starts its own child, as it does for a user.
"""

import json
import os
import sys
import time
from pathlib import Path

import jpype

from pyimos_bridge import find_netlogo
from pyimos_bridge.installation.java import find_java

# The buttons that listen to the mouse, and which patches each can change.
EDITOR_BUTTONS = dict.fromkeys(("dig pits", "draw walls", "edit with mouse"), "not wall?")
EDITOR_BUTTONS |= {"place gaze": "true", "draw thorns": "not thorns?"}
FILE_DIALOG_BUTTONS = ("choose file", "choose recordings", "choose map", "choose learner")
FILE_DIALOG_BUTTONS += ("save map", "save learner", "load learner")
WORLD_STATE = "map [ p -> [ list pcolor count turtles-here ] of p ] sort patches"


def wait_until(condition, description):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(description)
        time.sleep(0.05)
    return result


class Window:
    def __init__(self, netlogo, model):
        options = [*netlogo.java_options, f"-Duser.home={Path.home()}"]
        library = str(find_java(netlogo, in_process=True).library)
        jpype.startJVM(*options, jvmpath=library, classpath=[str(netlogo.jar)], convertStrings=True)
        self.awt = jpype.JPackage("java").awt
        app = jpype.JClass("org.nlogo.app.App")
        app.main(["--open", model])
        self.app, self.robot = app.app(), self.awt.Robot()
        wait_until(lambda: self.find_widgets("ButtonWidget"), "the model's buttons")
        self.awt.EventQueue.invokeAndWait(lambda: self.app.frame().setBounds(0, 0, 1200, 860))
        self.robot.waitForIdle()
        time.sleep(1)

    def find_widgets(self, class_name, container=None):
        matches = []
        for component in (container or self.app.frame()).getComponents():
            if component.getClass().getSimpleName() == class_name and component.isShowing():
                matches.append(component)
            elif isinstance(component, self.awt.Container):
                matches += self.find_widgets(class_name, component)
        return matches

    def list_dialogs(self):
        visible_windows = [window for window in self.awt.Window.getWindows() if window.isShowing()]
        return [
            window.getTitle() for window in visible_windows if isinstance(window, self.awt.Dialog)
        ]

    def click_widget(self, widget, x_fraction=0.5, y_fraction=0.5, condition=None):
        corner = widget.getLocationOnScreen()
        x, y = corner.x + x_fraction * widget.getWidth(), corner.y + y_fraction * widget.getHeight()
        self.robot.mouseMove(int(x) - 2, int(y))
        self.robot.mouseMove(int(x), int(y))
        self.robot.mousePress(self.awt.event.InputEvent.BUTTON1_DOWN_MASK)
        self.robot.waitForIdle()
        if condition:
            wait_until(condition, "the click's effect")
        self.robot.mouseRelease(self.awt.event.InputEvent.BUTTON1_DOWN_MASK)
        self.robot.waitForIdle()

    def press_button(self, button, running=False):
        wait_until(button.isEnabled, button.displayName())
        self.click_widget(button)
        time.sleep(0.2)
        wait_until(lambda: button.running() == running or self.list_dialogs(), button.displayName())

    def report_value(self, code):
        return str(self.app.report(code))


def exercise_model(window, screenshot=None, steps=30, seed=3):
    buttons = {button.displayName(): button for button in window.find_widgets("ButtonWidget")}
    observations = {"dialogs on opening": window.list_dialogs(), "pressed": []}
    if "write trace" in buttons:
        window.app.command("set record-trace? true")
    window.app.command("random-seed 3")
    window.press_button(buttons["setup"])
    window.press_button(buttons["go"], running=True)
    wait_until(lambda: float(window.report_value("ticks")) >= 10 or window.list_dialogs(), "ticks")
    window.press_button(buttons["go"])
    observations["ticks"] = float(window.report_value("ticks"))
    for name, button in buttons.items():
        if name in EDITOR_BUTTONS:
            window.press_button(button, running=True)
            observations["click changed the view"] = click_free_patch(window, EDITOR_BUTTONS[name])
        if name not in ("setup", "go", *FILE_DIALOG_BUTTONS):
            window.press_button(button)
            observations["pressed"].append(name)
    if screenshot:
        window.app.command(f"random-seed {seed}")
        window.press_button(buttons["setup"])
        window.app.command(f"no-display repeat {steps} [ go ] display")
        for name in ("clear trail", "show schemas", "show policy"):
            if name in buttons:
                window.press_button(buttons[name])
        window.press_button(buttons["go"], running=True)
        time.sleep(5)
        window.press_button(buttons["go"])
        image = window.robot.createScreenCapture(window.app.frame().getBounds())
        file = jpype.JClass("java.io.File")(screenshot)
        jpype.JClass("javax.imageio.ImageIO").write(image, "png", file)
    return observations | {
        "dialogs": window.list_dialogs(),
        "learners": window.report_value("imos:learner-count"),
    }


def click_free_patch(window, patch_filter):
    free_patch = (
        f"min-one-of patches with [ {patch_filter} and not any? turtles-here ] [ distancexy 3 3 ]"
    )
    fractions = "[ list ((pxcor - min-pxcor + 0.5) / world-width) "
    fractions += "((max-pycor - pycor + 0.5) / world-height) ]"
    x_fraction, y_fraction = json.loads(window.report_value(f"{fractions} of {free_patch}"))
    old_state = window.report_value(WORLD_STATE)
    window.click_widget(
        window.find_widgets("View")[0],
        x_fraction,
        y_fraction,
        condition=lambda: window.report_value(WORLD_STATE) != old_state,
    )
    return window.report_value(WORLD_STATE) != old_state


if __name__ == "__main__":
    try:
        print(
            json.dumps(
                exercise_model(Window(find_netlogo(sys.argv[1]), sys.argv[2]), *sys.argv[3:])
            )
        )
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        sys.stdout.flush()
        os._exit(0)  # NetLogo's window never lets Java end
