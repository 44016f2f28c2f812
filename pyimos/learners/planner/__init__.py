"""The planner: online inference of a Mealy machine or a hidden Markov model, and planning on it.

The machine's inputs are the actions. Its outputs are the interactions, whose proclivities are the
rewards. There is no reset and no teacher, so the only data is one history with noisy outputs.

Interface
    learner            `Planner`, which translates between labels and indices
    controller         switching between exploration, validation, exploitation and improvising
    alphabet           indices of actions, outcomes and interactions
    table, transition  the current model as rows, for `Planner.machine`
    serialization      the stored form, with `validation` and the `migration` of older ones

Inference
    state_merging      the prefix tree acceptor, and merges scored by log-likelihood ratio
    likelihood         the noise estimate, and the CUSUM statistic for change detection
    relations          identity relations: action words that return to their start state
    relation_miner     the search for those relations
    relation_kernels   the compiled loops that score and apply them
    finite_memory      detecting that the last few interactions determine the state
    hypothesis         the merged prefix tree, updated at each step and periodically rebuilt
    explorer           the exploration policy that completes the hypothesis
    move_sensors       correcting a noisy move by a sensing action that predicts it
    shortest_paths     breadth-first search for the nearest unconfirmed transition

Planning
    mealy_machine      extraction, state localization and relative value iteration
    policy_executor    the transition tour, the optimal policy and checks for changes

The package `stochastic` has the hidden Markov models.
"""
