"""fitted-q on Gymnasium tasks and El Farol, through `pyimos.Agent`.

python benchmarks/agents_tasks.py
"""

import time
from statistics import fmean

import gymnasium

import pyimos

SEEDS = range(20, 30)
TRAINING_STEPS = 20_000
TAXI = next(name for name in gymnasium.registry if name.startswith("Taxi"))
EVALUATION_EPISODES = {"CartPole-v1": 5, TAXI: 30, "Acrobot-v1": 5}
EL_FAROL_WINDOWS = [(300, 400), (1000, 1500)]  # weeks
EL_FAROL_SENSORS = {"attendance": lambda count: count, "crowded": lambda count: count > 60}


def run_episode(environment, agent, max_steps, durations):
    """Return the episode's return, and append each decision's CPU time to `durations`."""
    actions = list(range(environment.action_space.n))
    is_discrete = isinstance(environment.observation_space, gymnasium.spaces.Discrete)
    observation, total = environment.reset()[0], 0.0
    for _ in range(max_steps):
        start_time = time.thread_time()
        action = agent.choose_action(str(observation) if is_discrete else observation, actions)
        durations.append(time.thread_time() - start_time)
        observation, reward, is_terminated, is_truncated, _ = environment.step(action)
        agent.add_reward(reward)
        total += reward
        if is_terminated or is_truncated:
            break
    agent.end_episode(truncated=not is_terminated)
    return total


def train_and_evaluate(name, seed):
    """Return the frozen mean return, and the mean and maximum duration of a training decision."""
    environment, agent, durations = gymnasium.make(name), pyimos.Agent(seed=seed), []
    environment.reset(seed=seed)
    while len(durations) < TRAINING_STEPS:
        run_episode(environment, agent, TRAINING_STEPS - len(durations), durations)
    agent.set_learning(False)
    episodes = range(EVALUATION_EPISODES[name])
    returns = [run_episode(environment, agent, TRAINING_STEPS, []) for _ in episodes]
    return fmean(returns), fmean(durations), max(durations)


def measure_el_farol(learner_name, observe, seed):
    """Return the mean reward of 100 independent learners in each of EL_FAROL_WINDOWS."""
    agents = [pyimos.Agent(learner_name, seed=100 * seed + index) for index in range(100)]
    attendance, mean_rewards = 50, []
    for _ in range(EL_FAROL_WINDOWS[-1][1]):
        choices = [agent.choose_action(observe(attendance), [True, False]) for agent in agents]
        attendance = sum(choices)
        reward = 1 if attendance <= 60 else -1
        for agent, attends in zip(agents, choices, strict=True):
            agent.add_reward(reward * attends)
        mean_rewards.append(reward * attendance / len(agents))
    return [fmean(mean_rewards[start:stop]) for start, stop in EL_FAROL_WINDOWS]


def main():
    train_and_evaluate("CartPole-v1", 0)  # compiles the kernels
    for name in EVALUATION_EPISODES:
        returns, means, maxima = zip(*(train_and_evaluate(name, s) for s in SEEDS), strict=True)
        print(
            f"{name}: return {fmean(returns):.1f}, worst seed {min(returns):.1f}; "
            f"{fmean(means) * 1e6:.0f} µs per decision, at most {max(maxima) * 1000:.0f} ms"
        )
    for name, sensor in [("fitted-q", key) for key in EL_FAROL_SENSORS] + [("random", "crowded")]:
        results = [measure_el_farol(name, EL_FAROL_SENSORS[sensor], seed) for seed in SEEDS]
        for (start, stop), rewards in zip(
            EL_FAROL_WINDOWS, zip(*results, strict=True), strict=True
        ):
            print(f"El Farol, {name}, {sensor}, weeks {start + 1} to {stop}: {fmean(rewards):.3f}")


if __name__ == "__main__":
    main()
