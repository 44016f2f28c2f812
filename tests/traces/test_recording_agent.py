"""Traces of the observation-first interface, in Python."""

import random

import pyimos


def test_trace_has_row_per_completed_decision():
    agent = pyimos.RecordingAgent("reactive", seed=2)
    assert agent.trace().empty
    agent.choose_action([0.25, True], [1])
    agent.add_reward(2)
    agent.choose_action([0.77, False], ["=b"])
    agent.end_episode()
    agent.choose_action([3, False], [True])
    agent.add_reward(-1)
    agent.choose_action([3, False], [True])
    trace = agent.trace()
    columns = ["step", "episode", "observation", "action", "outcome", "proclivity"]
    assert trace[columns].to_numpy().tolist() == [
        [1, 1, "[0.25 true]", "1", "[0.8 false]", 2],
        [2, 1, "[0.77 false]", "=b", "(end)", 0],
        [3, 2, "[3 false]", "true", "[3 false]", -1],
    ]
    assert (trace.attrs["learner"], trace.attrs["learner_seed"]) == ("reactive", 2)


def test_trace_is_stored_and_reported(tmp_path):
    agent, generator = pyimos.RecordingAgent("imos"), random.Random(0)
    for _ in range(300):
        action = agent.choose_action([generator.random(), generator.random()], [0, 1])
        agent.add_reward(action * generator.random())
    pyimos.write_trace(agent.trace(), tmp_path / "trace.csv")
    trace = pyimos.read_trace(tmp_path / "trace.csv")
    assert trace["observation"].tolist() == agent.trace()["observation"].tolist()
    page = pyimos.write_report(trace, tmp_path / "report.html", learner=agent.learner)
    assert "imos" in page.read_text()
