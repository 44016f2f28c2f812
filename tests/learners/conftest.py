import pytest


@pytest.fixture(params=["imos", "planner", "fitted-q", "q-learning", "random", "reactive"])
def learner_name(request):
    """The name of each built-in learner that takes outcome labels."""
    return request.param
