"""The effects of parameters on the results of runs, from a sweep or from BehaviorSpace."""
