"""The window over which reports and sweeps measure a life's late satisfaction."""


def count_last_third_steps(step_count: int) -> int:
    """Return the length of the last third of `step_count` steps, rounded up."""
    return -(-step_count // 3)
