import random

from hypothesis import given

from pyimos.learners.imos.memory import SchemaMemory
from pyimos.learners.imos.ranking import find_best_composites, update_ranking
from pyimos.learners.imos.votes import add_supporter, remove_supporter
from tests.support.random_machines import SEEDS


@given(SEEDS)
def test_search_finds_highest_total_as_candidates_are_added_and_removed(seed):
    rng, memory = random.Random(seed), SchemaMemory(threshold=0, max_length=4)
    pre_acts = [memory.add_primitive_act("a", outcome, 0) for outcome in "xyz"]
    post_acts = [
        memory.update_failing_act(memory.create_composite(pre, post), rng.randint(-40, 3))
        for pre in pre_acts
        for post in pre_acts
    ]
    tallies, supporters = [], []
    for pre in rng.sample(post_acts, 3):
        tallies.append(memory.count_votes(pre))
        supporters += [(tallies[-1], memory.create_composite(pre, post)) for post in post_acts]
    for _ in range(100):
        tally, schema = rng.choice(supporters)
        candidate, value = schema.post.schema, schema.post.value
        if candidate in tally.totals:
            remove_supporter(tally, schema, value, candidate)
        else:
            schema.weight = rng.randint(1, 3)
            add_supporter(tally, schema, value, candidate)
        max_total, _ = find_best_composites(memory, tallies, [*map(update_ranking, tallies)], -999)
        candidates = {candidate for tally in tallies for candidate in tally.totals}
        totals = [sum(tally.totals.get(key, 0) for tally in tallies) for key in candidates]
        assert max_total == max(totals, default=-999)
