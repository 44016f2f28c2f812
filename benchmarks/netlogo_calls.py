"""The cost of one learner step called from NetLogo code, beside the other ways to make it.

python benchmarks/netlogo_calls.py [--netlogo 6.4]

The peer is NetLogo's `py` extension, which comes with NetLogo. Every route steps the same
learner in the same noisy world, and the whole loop is timed, the world's few lines included.
"""

import argparse
import statistics
import sys
import tempfile
import time

import pyimos
from netlogo_common import parse_with_netlogo, write_model
from pyimos_bridge import NetLogo, literal

INTERACTIONS = [
    [action, outcome, 1 if outcome == "t" else -1] for action in "ab" for outcome in "tf"
]
CODE = f"""
extensions [ imos py ]
turtles-own [ action outcome previous ]

to setup [ n ]
  clear-all
  random-seed 1
  create-turtles n [ set action "a" set outcome "t" ]
end
to enact
  set outcome ifelse-value action != previous xor random 20 = 0 [ "t" ] [ "f" ]
  set previous action
end

to setup-imos
  ask turtles [
    imos:create "imos" (list list "seed" who)
    foreach {literal(INTERACTIONS)} [ i -> imos:interaction item 0 i item 1 i item 2 i ]
    set action imos:start
  ]
end
to go-imos [ n ]
  ask turtles [ repeat n [ enact set action imos:next-action outcome ] ]
end
to go-2011 [ n ]
  ask turtles [ repeat n [ enact set action first imos:step outcome 0 ] ]
end
to go-agentset [ n ]
  repeat n [ ask turtles [ enact ] imos:step-all turtles outcome action ]
end

to setup-py
  py:run (word "learners = [pyimos.Imos(" {literal(str(INTERACTIONS))} ", seed=i) for i in range("
    count turtles ")]")
  ask turtles [ set action py:runresult (word "learners[" who "].start()") ]
end
to step-py
  enact
  set action py:runresult (word "learners[" who "].step('" outcome "')")
end
to go-py [ n ]
  ask turtles [ repeat n [ step-py ] ]
end
to go-py-each [ n ]
  repeat n [ ask turtles [ step-py ] ]
end
"""
ROUNDS = 5


def make_netlogo_timer(model, turtle_count, setup, go, steps):
    def measure_microseconds():
        model.command(f"setup {turtle_count} {setup} reset-timer {go} {steps}")
        return model.report("timer") / (turtle_count * steps) * 1e6

    return measure_microseconds


def make_pynetlogo_timer(model, steps):
    def measure_microseconds():
        model.command("setup 1")
        learner = pyimos.Imos(INTERACTIONS)
        action, start = learner.start(), time.perf_counter()
        for _ in range(steps):
            model.link.command(f'ask turtle 0 [ set action "{action}" enact ]')
            action = learner.step(str(model.link.report("[ outcome ] of turtle 0")))
        return (time.perf_counter() - start) / steps * 1e6

    return measure_microseconds


def main():
    netlogo = parse_with_netlogo(argparse.ArgumentParser(description=__doc__)).netlogo
    with tempfile.TemporaryDirectory() as directory:
        path = write_model(directory, CODE)
        hosted = NetLogo(path, netlogo=netlogo, record=False)
        recording = NetLogo(path, netlogo=netlogo)
        piped = NetLogo(path, netlogo=netlogo, transport="pipe")
    hosted.command(f'py:setup {literal(sys.executable)} py:run "import pyimos"')
    routes = {
        "py extension": make_netlogo_timer(hosted, 1, "setup-py", "go-py", 10_000),
        "pynetlogo loop": make_pynetlogo_timer(hosted, 150),
        "in process": make_netlogo_timer(hosted, 1, "setup-imos", "go-imos", 10_000),
        "in process, imos:step": make_netlogo_timer(hosted, 1, "setup-imos", "go-2011", 10_000),
        "in process, recording": make_netlogo_timer(recording, 1, "setup-imos", "go-imos", 10_000),
        "pipe": make_netlogo_timer(piped, 1, "setup-imos", "go-imos", 10_000),
        "500 turtles, py extension": make_netlogo_timer(hosted, 500, "setup-py", "go-py-each", 20),
        "500 turtles, agentset by pipe": make_netlogo_timer(
            piped, 500, "setup-imos", "go-agentset", 20
        ),
    }
    # Interleaving spreads load variation over all routes. Two rounds warm up the JVM.
    rounds = [{name: route() for name, route in routes.items()} for _ in range(2 + ROUNDS)][2:]
    cost = {name: statistics.median(timings[name] for timings in rounds) for name in routes}
    print("| Route | µs per step | Against py | Against pynetlogo |\n|---|---|---|---|")
    for name, route_cost in cost.items():
        peer_cost = cost["500 turtles, py extension" if name.startswith("500") else "py extension"]
        print(
            f"| {name} | {route_cost:,.1f} | {peer_cost / route_cost:.1f}× | "
            f"{cost['pynetlogo loop'] / route_cost:.0f}× |"
        )


if __name__ == "__main__":
    main()
