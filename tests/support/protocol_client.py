"""A stand-in for the extension, which sends requests to a `Session` without NetLogo."""

import json

from pyimos_bridge.primitives.registry import load_primitives
from pyimos_bridge.server.session import Session

AGENT_COUNT = 4


class ProtocolClient:
    """Sends requests as Link.java does. Agents 0 to 2 have learners, and agent 3 has none."""

    def __init__(self):
        self.session = Session()
        self._watched_variables = []
        self._pending_events = [["born", key, key, f"turtle {key}"] for key in range(AGENT_COUNT)]
        self.send_request("create", 2, 0, "invariance", [["sensors", 2.0], ["actions", 2.0]])
        for key, learner_name in enumerate(["imos", "planner"]):
            self.send_request("create", key, 0, learner_name, [])
            for action, outcome in ("at", "af", "bt", "bf"):
                proclivity = 1.0 if outcome == "t" else -1.0
                self.send_request("interaction", key, action, outcome, proclivity)
            self.send_request("start", key)

    def send_request(self, name, caller_key, *inputs):
        """Return the result and the error message."""
        watched_values = None
        if caller_key is not None and "observes" in load_primitives()[name].signature.flags:
            watched_values = [0.0] * len(self._watched_variables)
            if name == "step-all":
                watched_values = [watched_values] * AGENT_COUNT
        request = [name, caller_key, inputs, watched_values, self._pending_events]
        self._pending_events = []
        reply = json.loads(self.session.handle_request(json.dumps(request)))
        result, error_message, watched_variables = [*reply, None, None][:3]
        if watched_variables is not None:
            self._watched_variables = watched_variables
        return result, error_message
