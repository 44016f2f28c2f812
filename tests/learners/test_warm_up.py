"""Each case runs in a new process, where no kernel is loaded yet."""

import subprocess
import sys

LATE_LOAD_SCRIPT = """
import random
from numba.core import event
import pyimos

def decide(agent, observations):
    for index, observation in enumerate(observations):
        agent.add_reward(agent.choose_action(observation, [0, 1, 2]) * random.random())
        if index % 70 == 69:
            agent.end_episode(truncated=index % 140 == 69)

pyimos.Agent()
with event.install_recorder("numba:compiler_lock") as recorder:
    for make_observation, count in [
        (lambda: random.choice("ab"), 500),
        (lambda: [random.random(), random.random() < 0.5, random.choice("ab")], 8000),
    ]:
        agent = pyimos.Agent()
        decide(agent, [make_observation() for _ in range(count)])
        agent.set_learning(False)
        decide(agent, [make_observation() for _ in range(5)])
        agent.learner.sample_decisions(5)
print(len(recorder.buffer))
"""
SESSION_SCRIPT = """
import json, sys
from pyimos_bridge.server.session import Session

session, events = Session(), [["born", 0, 0, "turtle 0"]]
def call(name, *inputs, watched_values=None):
    request = json.dumps([name, 0, inputs, watched_values, events])
    events.clear()
    reply = json.loads(session.handle_request(request))
    assert reply[1:2] in ([], [None]), reply

call("record", "traces")
call("create", 1, "fitted-q", [])
call("share-learner", None, "all")
module_names = set(sys.modules)
for index in range(4200):
    call("choose-action", None, [index / 7], [0.0, 1.0], watched_values=[0.0] * 4)
print(sorted({name.partition(".")[0] for name in set(sys.modules) - module_names}))
"""


def run_script(script, directory):
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_life_loads_no_kernel_after_first_agent_is_created(tmp_path):
    assert run_script(LATE_LOAD_SCRIPT, tmp_path) == "0"


def test_recorded_netlogo_life_imports_nothing_after_setup(tmp_path):
    assert run_script(SESSION_SCRIPT, tmp_path) == "[]"
