"""The key to the symbols and terms of a report on lives."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyimos.analysis.lives import EncodedLife
from pyimos.plotting.glyphs import GlyphSet
from pyimos.traces.notation import format_label

MAX_INTERACTIONS = 36
CRITERION_QUESTIONS = {
    "a.1": "Does it learn to do what it likes?",
    "a.2": "Does it accept a cost now for more later?",
    "b.1": "Does the last outcome decide its action?",
    "b.2": "Does it use outcomes before the last?",
    "b.3": "Does it do well at once when its old world returns?",
    "b.4": "Does it act to find out, and use the answer?",
    "b.5": "Do lives with equal settings form different habits?",
}
ACTION_SYMBOLS = {
    ">": "Move forward",
    "^": "Turn left",
    "v": "Turn right",
    "-": "Touch ahead",
    "/": "Touch to the left",
    "\\": "Touch to the right",
}
OUTCOME_SYMBOLS = {
    "t": "True: the move or turn succeeded, or the touch felt a wall",
    "f": "False: the move bumped, the turn ended facing a wall, or the touch felt nothing",
}
EYE_SYMBOLS = {
    "|": "Separates the left eye from the right; a blank is no signal",
    "*": "A target appears",
    "+": "A target gets closer",
    "x": "A target is reached",
    "o": "A target disappears",
}
LIFE_TERMS = {
    "Life": "One agent's steps, from its first to its last. Its record is a trace.",
    "Condition": "The settings that several lives share, apart from their random seed.",
    "Interaction": "An action and the outcome that followed. The agent enacts one per step, and "
    "knows nothing else about its world.",
    "Proclivity": "How much the agent likes an interaction. It is given, not learned.",
    "Satisfaction": "The mean proclivity per step.",
    "Early, late": "The first 100 steps, and the last third. The criteria compare the first 60 "
    "steps with the last half.",
    "Phase": "The steps between two changes of the world's map or proclivities.",
    "Optimum": "The highest satisfaction that an agent who knew the maze could sustain.",
    "Habit": "A sequence of interactions that recurs late in life more often than by chance. It "
    "has settled once it keeps about that frequency. A cycle repeats without a break.",
    "Strategy": "The way in which an agent with eyes approaches its targets.",
    "Intention": "The interactions that the agent chose to try in one decision. A composite has "
    "several, and ends at the first outcome that differs. A ? means that no outcome was expected.",
    "Schema": "A learned pair: after the pre-act, the post-act is likely. Its weight counts how "
    "often that happened, and its value is the sum of its proclivities.",
    "State": "A situation that the planner tells apart from the others.",
    "Cue": "An earlier outcome on which an action depends. Points are percentage points.",
    "Return": "In a.2, the sum of the next proclivities, each step counting 0.8 times the last.",
    "Control life": "A life of random actions, which shows what untried actions would have earned.",
    "Inconclusive": "The trace lacks what the criterion needs. That is not a failure.",
    "Value, p": "The size of a criterion's effect, with its 98% confidence interval, and the "
    "probability of so large an effect by chance. A criterion needs p of at most 0.01.",
}


def build_key_section(lives: Sequence[EncodedLife], glyph_set: GlyphSet) -> dict[str, Any]:
    """Return the variable `key` of templates/key.html."""
    encoder = lives[0].encoder
    counts = sum(
        np.bincount(life.interactions, minlength=len(encoder.interactions)) for life in lives
    )
    code_counts = +Counter(dict(enumerate(np.asarray(counts).tolist())))
    interactions = sorted(
        encoder.interactions[code] for code, _ in code_counts.most_common(MAX_INTERACTIONS)
    )
    symbols = {}
    if glyph_set.is_built_in:
        symbols = {
            action: text for action, text in ACTION_SYMBOLS.items() if action in encoder.actions
        }
        symbols |= OUTCOME_SYMBOLS | (EYE_SYMBOLS if glyph_set.has_eyes else {})
    return {
        "symbols": symbols,
        "example": (format_label(*interactions[0]), *interactions[0]),
        "glyphs": [(format_label(*pair), glyph_set.make_glyph(*pair)) for pair in interactions],
        "omitted_glyph_count": len(code_counts) - len(interactions),
        "terms": LIFE_TERMS,
        "questions": CRITERION_QUESTIONS,
    }
