"""How often the improviser acts at random."""

from typing import Annotated

import msgspec

# An action is random with probability (RANDOM_STEPS / step count) ** RANDOM_EXPONENT.
RANDOM_STEPS, RANDOM_EXPONENT = 600, 2.5
MAX_DISCOUNTED_STEPS = 1000
# What looks like chance may be a hidden state that a poor model's policy would never reveal. So
# trials of the policy alternate with bursts of random actions, until one trial earns well above
# the mean. A world that the model shows to be deterministic or memoryless has no bursts.
TRIAL_STEPS, BURST_STEPS, LAST_BURST_STEP = 300, 900, 5300
MAX_TRIAL_RANDOM_PROBABILITY = 0.4  # a trial waits for this
MIN_TRIAL_GAIN = 0.33  # in standard deviations, per action of the policy
BURST_REPEAT_PROBABILITY = 0.15  # since repeated actions carry a random walk further
# A model that confuses two states can mistake a loop for the way to a reward, which here is an
# above-average proclivity. The agent is lost while rewards are overdue or it keeps mispredicting.
OVERDUE_REWARDS, MIN_OVERDUE_STEPS = 6, 10
LOST_THRESHOLD_NATS = 15.0
LOST_RANDOM_PROBABILITY = 0.1
# Few rewards give little warning, so (SPARSE_REWARD_COUNT / the count of recent rewards) ** 2
# of the actions are random too.
SPARSE_REWARD_COUNT, MAX_SPARSE_PROBABILITY = 15, 0.25
TIME_CONSTANT_STEPS = 4000  # of that count, and of the mean surprisal


class ExplorationState(msgspec.Struct):
    """The statistics that decide whether the next action is random."""

    reward_rate: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0  # of above-average rewards
    # For a failed attempt at a machine, which favored a few actions
    discounted_steps: Annotated[int, msgspec.Meta(ge=0, le=MAX_DISCOUNTED_STEPS)] = 0
    steps_since_reward: int = 0
    cusum: float = 0.0  # of the excess surprisal
    may_have_hidden_state: bool = False
    is_on_trial: bool = False  # a planner that was stored without this field has no bursts
    trial_steps: Annotated[int, msgspec.Meta(ge=0, lt=TRIAL_STEPS)] = 0
    trial_gain: float = 0.0  # the sum over those steps
    burst_steps: Annotated[int, msgspec.Meta(ge=0, le=BURST_STEPS)] = 0  # remaining

    @property
    def is_lost(self) -> bool:
        """Whether rewards are overdue, or the hidden model keeps mispredicting."""
        expected_rewards = (self.steps_since_reward - MIN_OVERDUE_STEPS) * self.reward_rate
        return expected_rewards > OVERDUE_REWARDS or self.cusum > LOST_THRESHOLD_NATS

    def observe_reward(self, is_reward: bool, step_count: int) -> None:
        self.reward_rate += (is_reward - self.reward_rate) / min(step_count, TIME_CONSTANT_STEPS)
        self.steps_since_reward = 0 if is_reward else self.steps_since_reward + 1

    def advance_trial(self, standard_score: float, step_count: int) -> None:
        """Count a proclivity of `standard_score` deviations. A failed trial starts a burst."""
        probability = self.compute_scheduled_probability(step_count)
        self.burst_steps = max(self.burst_steps - 1, 0)
        if probability > MAX_TRIAL_RANDOM_PROBABILITY:
            return
        self.trial_steps += 1
        self.trial_gain += standard_score / (1 - probability)
        if self.trial_steps == TRIAL_STEPS:
            has_failed = self.trial_gain < MIN_TRIAL_GAIN * TRIAL_STEPS
            self.is_on_trial = has_failed and step_count < LAST_BURST_STEP
            self.burst_steps = BURST_STEPS * (self.is_on_trial and self.may_have_hidden_state)
            self.trial_steps, self.trial_gain = 0, 0.0

    def compute_scheduled_probability(self, step_count: int) -> float:
        """Return the probability of a random action, apart from any sign that the agent is lost."""
        if self.burst_steps:
            return 1.0
        age = max(step_count - self.discounted_steps, 1)
        probability: float = (RANDOM_STEPS / age) ** RANDOM_EXPONENT
        return probability

    def compute_recovery_probability(self, step_count: int) -> float:
        """Return the probability of a random action that a hidden model's policy needs."""
        reward_count = self.reward_rate * min(step_count, TIME_CONSTANT_STEPS)
        sparse_probability = (SPARSE_REWARD_COUNT / (reward_count + 1)) ** 2
        sparse_probability = min(sparse_probability, MAX_SPARSE_PROBABILITY)
        return max(sparse_probability, LOST_RANDOM_PROBABILITY * self.is_lost)
