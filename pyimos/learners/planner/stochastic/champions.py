"""The best hidden Markov model of each family, and the work that is spent on them.

A score estimates how well a model predicts new steps: the log-likelihood of the history, less the
model's penalty. An operation is roughly a nanosecond of work, but is counted and never timed.
"""

from pyimos.core.arrays import Int32Array
from pyimos.learners.planner.stochastic.experience import Experience
from pyimos.learners.planner.stochastic.hidden_model import Filtering, HiddenModel
from pyimos.learners.planner.stochastic.layout import Family, Layout
from pyimos.learners.planner.stochastic.proposals import make_markov_model

CALL_OPERATIONS = 60_000  # the interpreter's share of a unit of work


class Champions:
    """Keeps a champion for each family up to date with `experience`.

    Attributes
    ----------
    failure_count : int
        The number of challengers since the best model was last replaced.
    operation_count : int
        The work done since the last call of `pop_operation_count`.
    """

    def __init__(self, experience: Experience) -> None:
        self.experience = experience
        self.champions: dict[Family, HiddenModel] = {}
        self.best_family = Family.CLONED
        self.failure_count = 0
        self.operation_count = 0
        self._layouts: dict[Family, Layout] = {}

    def pop_operation_count(self) -> int:
        """Return the work done since the last call."""
        operation_count, self.operation_count = self.operation_count, 0
        return operation_count

    def refit_champion(self, family: Family) -> tuple[float, Filtering]:
        """Run one iteration on the champion of `family`, and return its score and beliefs."""
        champion, history = self.get_champion(family), self.experience.history
        self.champions[family], filtering = self.reestimate_model(champion, history)
        return filtering.log_likelihood - self.champions[family].penalty, filtering

    def score_memoryless_model(self) -> float:
        """Return the score of the model in which an outcome depends only on its action."""
        model = make_markov_model(self._get_layout(Family.SHARED_BY_ACTION))
        model, _ = self.reestimate_model(model, history := self.experience.history)
        return self.filter_history(model, history).log_likelihood - model.penalty

    def get_champion(self, family: Family) -> HiddenModel:
        if family not in self.champions:
            model = make_markov_model(self._get_layout(family))
            self.champions[family], _ = self.reestimate_model(model, self.experience.history)
        return self.update_layout(self.champions[family])

    def _get_layout(self, family: Family) -> Layout:
        layout, transition_count = self._layouts.get(family), self.experience.transition_count
        if layout is None or layout.transition_count != transition_count:
            layout = self._layouts[family] = Layout(family, self.experience, transition_count)
        return layout

    def update_layout(self, model: HiddenModel) -> HiddenModel:
        if model.layout.transition_count == self.experience.transition_count:
            return model
        layout = self._get_layout(model.layout.family)
        self.operation_count += 4 * CALL_OPERATIONS + 300 * layout.transition_count
        return HiddenModel(layout, model.block_counts, model.symbol_counts)

    def reestimate_model(
        self, model: HiddenModel, history: Int32Array
    ) -> tuple[HiddenModel, Filtering]:
        model, filtering = self.update_layout(model).reestimate(history)
        self.operation_count += CALL_OPERATIONS + 8 * model.blocks.size
        self.operation_count += filtering.operation_count
        return model, filtering

    def filter_history(self, model: HiddenModel, history: Int32Array) -> Filtering:
        filtering = model.filter_history(history)
        self.operation_count += filtering.operation_count // 2
        return filtering
