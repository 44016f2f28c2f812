"""Loading the stochastic models' kernels before the first step."""

from random import Random

import numpy as np

from pyimos.core.interactions import Interactions
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.stochastic.belief_filter import BeliefFilter
from pyimos.learners.planner.stochastic.belief_policy import start_policy
from pyimos.learners.planner.stochastic.improviser import Improviser
from pyimos.learners.planner.stochastic.layout import Family
from pyimos.learners.planner.stochastic.state_labels import label_predictive_sequence, label_states


def load_stochastic_kernels() -> None:
    """Call each kernel once, with the types of a real life."""
    alphabet = Alphabet(Interactions([("", "t", 0), ("", "f", 0)]), {})
    improviser, rng = Improviser(alphabet), np.random.default_rng(0)
    for interaction in (0, 0, 1, 1, 0):
        improviser.observe_step(interaction)
    improviser.markov_policy.choose_action(Random(0))
    _, filtering = improviser.search.refit_champion(Family.SHARED)
    model, history = improviser.search.champions[Family.SHARED], improviser.experience.history
    model.filter_history(history)
    model.fit_batches(history, np.zeros(1, np.int32), 1, 0.0, 0.0)
    labels = label_states(model, history, filtering)
    label_predictive_sequence(model.layout, history, filtering, labels, rng)
    contexts = np.zeros(len(history), np.int32)
    policy, _ = start_policy(model, contexts, filtering.beliefs[1:], np.zeros(2), None, rng)
    policy.run_sweep()
    belief_filter = BeliefFilter(policy, 0, model.make_uniform_belief())
    belief_filter.observe_step(belief_filter.choose_action(), 0, 0)
