import pyimos
from pyimos.papers.imos.corridor import detect_habits
from tests.support.papers import GeneratorLearner


def generate_figure_3_actions():
    while True:
        if (yield "/") == "f":
            yield "^"
        elif (yield "-") == "t":
            yield "\\"
            yield "v"
        yield ">"


def test_detect_habits_finds_scripted_corner_habit():
    learner = GeneratorLearner("corridor", generate_figure_3_actions())
    habits = detect_habits(pyimos.run("corridor", learner))
    assert habits["corner_habit"] and habits["feels_corners"] and habits["avoids_bumps"]


def test_detect_habits_finds_none_in_random_life():
    habits = detect_habits(pyimos.run("corridor", "random"))
    assert not (habits["corner_habit"] or habits["touches_ahead"] or habits["avoids_bumps"])
