"""A model that calls the primitives, opened in each NetLogo over each transport."""

import pytest

from pyimos_bridge import literal
from tests.support.netlogo import write_model

MODEL_CODE = """
breed [ ants ant ]
globals [ result ]
turtles-own [ action outcome previous-action ]
ants-own [ load ]

to declare-interactions
  foreach [ "a" "b" ] [ name -> imos:interaction name "t" 1 imos:interaction name "f" -1 ]
end

to start-learner [ options ]
  imos:create "imos" options
  declare-interactions
  set action imos:start
end

to setup [ turtle-count ]
  clear-all
  create-turtles turtle-count [ start-learner [] ]
  reset-ticks
end

to enact
  set outcome ifelse-value action != previous-action xor random 10 = 0 [ "t" ] [ "f" ]
  set previous-action action
end

to go
  foreach sort turtles [ t -> ask t [ enact set action imos:next-action outcome ] ]
  tick
end

to go-agentset
  foreach sort turtles [ t -> ask t [ enact ] ]
  imos:step-all turtles outcome action
  tick
end

to-report collect-actions [ step-count ]
  report n-values step-count [ step-and-list-actions ]
end

to-report step-and-list-actions
  go
  report map [ t -> [ action ] of t ] sort turtles
end

; Uses only the three primitives of the 2011 extension.
to-report replay-life [ threshold max-length interactions steps ]
  imos:init threshold max-length
  foreach interactions [ row -> imos:interaction item 0 row item 1 row item 2 row ]
  let first-reply imos:step "" 0
  report fput first-reply map [ row -> imos:step item 1 row item 2 row ] steps
end
"""


@pytest.fixture(scope="package")
def model_cache(hosts):
    """Open models by (netlogo, transport), closed before their hosts stop."""
    models = {}
    yield models
    for model in models.values():
        model.close()


@pytest.fixture
def model(hosts, netlogo, transport, model_cache, tmp_path_factory, tmp_path):
    """The shared model, with no turtles, seed 1, and `tmp_path` as its working directory."""
    if (netlogo, transport) not in model_cache:
        path = write_model(tmp_path_factory.mktemp("a directory's name"), MODEL_CODE)
        model_cache[netlogo, transport] = hosts(netlogo).open_untracked(path, transport=transport)
    model = model_cache[netlogo, transport]
    model.command(f"set-current-directory {literal(str(tmp_path))} random-seed 1 setup 0")
    return model
