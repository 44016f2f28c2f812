"""The planner's stochastic models, for worlds that no Mealy machine predicts as well.

improviser      the entry point: filtering, planning and the budget of operations
exploration     when an action is random
experience      the history, and the counts of transitions between outcomes
layout          the families of hidden Markov models
hidden_model    one model, and its penalty
baum_welch      the compiled loops that fit it
proposals       starting points for fitting, some from the guesses of `state_labels`
challengers     the choice among those starting points
champions       the best model of each family
search          the selection of a family and a number of states
belief_filter   the current belief
belief_policy   point-based value iteration, with its loops in `value_kernels`
markov_policy   optimistic value iteration, if the last outcome is the best state
serialization   the stored form, and its validation
warm_up         loading the kernels
simd            arithmetic on blocks of 8 states, for the kernels
"""
