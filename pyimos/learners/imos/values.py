"""The values of succeeding acts, which are recomputed on demand after a proclivity changes."""

from pyimos.learners.imos.schemas import Act


class LazyValues:
    """Gives each succeeding act the sum that its parts had when a proclivity last changed.

    An act's `value` is stale if its `revision` is lower than this object's.
    """

    def __init__(self) -> None:
        self.revision = 0
        # The failing acts that changed in this revision, with their values at its start.
        self.old_failing_values: dict[Act, int] = {}

    def start_revision(self) -> None:
        self.revision += 1
        self.old_failing_values.clear()

    def compute_value(self, act: Act) -> int:
        """Return the value of `act`, first recomputing it and its parts if they are stale."""
        revision = self.revision
        if act.revision < revision:
            old_values = self.old_failing_values
            stack = [act]  # an act can be nested deeper than the recursion limit
            while stack:
                schema = stack[-1].schema
                pre, post = schema.pre, schema.post
                if pre.revision < revision:
                    stack.append(pre)
                elif post.revision < revision:
                    stack.append(post)
                else:
                    part = stack.pop()
                    part.value = old_values.get(pre, pre.value) + old_values.get(post, post.value)
                    part.revision = revision
        return act.value
