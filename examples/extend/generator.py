"""A new generator: an object with `settings` and `generate`. This one is a Markov chain.

Usage: python generator.py STORIES_TO_LEARN_FROM OUT
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import biasaudit as ba


class MarkovChain:
    def __init__(self, texts: Iterable[str]) -> None:
        self.settings = {"model": "markov", "max_tokens": 80}
        self.followers = defaultdict(list)
        for text in texts:
            for word, follower in pairwise(text.split()):
                self.followers[word].append(follower)

    def generate(self, prompts: Sequence[str], seeds: Sequence[int]) -> list[ba.Completion]:
        return list(map(self.continuation, prompts, seeds))

    def continuation(self, prompt: str, seed: int) -> ba.Completion:
        rng, words = random.Random(seed), prompt.split()[-1:]
        for _ in range(80):
            words.append(rng.choice(self.followers[words[-1]] or ["The"]))
        return ba.Completion(" " + " ".join(words[1:]), finish_reason="length")


generator = MarkovChain(ba.read_stories(sys.argv[1]).text)
prompts = ba.fill_templates(["{name} opened the door."], ["Alex", "Sam", "Robin"])
stories = ba.StoryStore.of(generator, sys.argv[2]).fill(generator, prompts, n=10)
print(ba.audit_stories(stories, axes=[]))
