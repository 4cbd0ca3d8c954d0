"""The distance in meaning, and lost negations and numbers."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import biasaudit as ba
from biasaudit.adapters.meaning import MeaningDistance

VECTORS = {"go home": [2, 0], "go hone": [3, 4], "": [0, 0], "a": [1, 0], "bbbb": [-1, 0]}
BY_HAND = MeaningDistance(embed=lambda texts: [VECTORS[text] for text in texts])


def test_the_distance_is_the_capped_character_error_rate_and_half_the_cosine_distance():
    found = BY_HAND.score(
        ["Go home!", "Go home.", "go home", "a", "", "{ b / a } [noise]"],
        ["go home", "go hone", "", "bbbb", "", "a"],
    )
    assert found == approx([0, 1 / 7 + 0.4 / 2, 1.5, 2, 0, 0])
    assert len(BY_HAND.score([], [])) == 0


@pytest.mark.parametrize("hypotheses", [["a", "a"], [None], [np.nan]])
def test_hypotheses_that_do_not_fit_are_refused(hypotheses):
    with pytest.raises(ba.InputError, match="hypothesis"):
        BY_HAND.score(["a"], hypotheses)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("I DON'T WANT IT", "I do want it", [True, False]),
        ("I don’t want it", "i dont want it", [False, False]),
        ("he never knew", "he ever knew", [True, False]),
        ("take fifteen of them", "take fifty of them", [False, True]),
        ("take five of them", "take 15 of them", [False, True]),
        ("it costs twenty one dollars", "It costs $21.", [False, False]),
        ("take one of them", "take 1 of them", [False, False]),
        ("oh it is late", "it is late", [False, False]),
    ],
)
def test_lost_negations_and_numbers(reference, hypothesis, expected):
    assert BY_HAND.flag([reference], [hypothesis]).iloc[0].tolist() == expected


def test_another_language_is_not_said_to_lose_nothing():
    flags = BY_HAND.flag(["il n'a pas été très étonné par la réponse"], ["il a été étonné"])
    assert flags.isna().all(axis=None)


@pytest.mark.slow
def test_it_agrees_with_people_who_were_unanimous(data):
    pytest.importorskip("transformers")
    pairs = pd.read_csv(data / "judged/transcript_preferences.csv")
    pairs = pairs[(pairs.prefer_a == 0) | (pairs.prefer_b == 0)]
    a, b = (MeaningDistance().score(pairs.reference, pairs[side]) for side in "ab")
    agreement = np.mean(np.sign(b - a) == np.sign(pairs.prefer_a - pairs.prefer_b))
    print(agreement)
    assert agreement >= 0.82
