"""`fitted-q`: batch reinforcement learning on the pooled experience of any number of agents.

learner     `FittedQ`: the choice between the two models
experience  the ring buffer of decisions
table       an exact model with optimistic value iteration, while observations repeat
bandit      the table's estimates when rewards are noisy and actions have no lasting effect
network     neural fitted Q iteration, otherwise: its schedule, scales and stored form
advantages  the compiled loops for its targets, loss and exploration
perceptron  layers and gradient steps
inputs      sensor values as a perceptron's inputs
noise       random numbers for compiled loops
forest      the model in files of format 2
"""
