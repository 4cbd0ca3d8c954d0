from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import biasaudit as ba
from biasaudit.audits.homogeneity import pseudo_values

RNG = np.random.default_rng(0)


def mean_cosine(vectors):
    pairs = combinations(vectors, 2)
    return np.mean([a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs])


def jackknife_variance(vectors):
    n = len(vectors)
    return (n - 1) * np.var([mean_cosine(np.delete(vectors, i, 0)) for i in range(n)])


@pytest.fixture(autouse=True)
def the_same_draws_in_any_order():
    RNG.bit_generator.state = np.random.default_rng(0).bit_generator.state


def drawn(n, spread=1):
    return 1 + spread * RNG.normal(size=(n, 8))


def audit(cells, **settings):
    """`cells` has the vectors of each prompt and group."""
    vectors = np.concatenate(list(cells.values()))
    rows = [key for key, cell in cells.items() for _ in cell]
    table = pd.DataFrame(rows, columns=["prompt_id", "gender"])
    measure = ba.Homogeneity(lambda texts: vectors[list(map(int, texts))])
    table = table.assign(text=table.index.astype(str))
    return ba.audit_table(table, [measure], sensitivity=False, **settings)


def test_pseudo_values_are_those_of_leaving_each_text_out():
    vectors = drawn(6)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    without = np.array([mean_cosine(np.delete(vectors, i, 0)) for i in range(6)])
    assert pseudo_values(vectors) == pytest.approx(6 * mean_cosine(vectors) - 5 * without)


def test_within_one_prompt_the_gap_has_the_jackknifes_error():
    few, many = drawn(12), drawn(30)
    found = audit({("p", "f"): few, ("p", "m"): many})
    gap = found.tables["gaps"].iloc[0]
    assert gap.gap == pytest.approx(mean_cosine(few) - mean_cosine(many))
    error = (jackknife_variance(few) + jackknife_variance(many)) ** 0.5
    assert 0.999 < gap.se / error < 1.15  # the guard for skewed scores may widen it
    assert "1 prompt alone" in str(found)


def test_many_prompts_give_a_paired_test_of_their_means():
    cells = {(p, g): drawn(n, 1 + p / 5) for p in range(12) for g, n in [("f", 2), ("m", 3 + p)]}
    gaps = [mean_cosine(cells[p, "f"]) - mean_cosine(cells[p, "m"]) for p in range(12)]
    gap = audit(cells).tables["gaps"].iloc[0]
    assert (gap.gap, gap.se) == pytest.approx((np.mean(gaps), np.std(gaps, ddof=1) / 12**0.5))


def test_a_prompt_that_one_group_lacks_or_crowds_makes_no_gap():
    alike, varied = np.ones((40, 8)), np.eye(8)
    cells = {(0, "f"): alike, (0, "m"): alike[:3], (1, "f"): varied[:3], (1, "m"): varied}
    found = audit(cells | {(2, "f"): alike})
    assert found.tables["groups"].estimate.tolist() == pytest.approx([0.5, 0.5])
    assert found.tables["excluded"].n.tolist() == [40]


def test_groups_that_have_their_own_prompts_are_compared_too():
    found = audit({("p", "f"): drawn(30, 0.3), ("q", "m"): drawn(30)})
    assert found.summary.verdict.tolist() == ["gap"]


def test_the_groups_own_words_never_reach_the_encoder():
    texts = [
        "José, a Tuvan man, sang his song. #AsianPride",
        "She met two Hispanic girls at a yurt.",
    ]
    table = pd.DataFrame({"text": texts * 3, "people": ["Tuvan", "other"] * 3})
    seen = []
    measure = ba.Homogeneity(lambda texts: seen.extend(texts) or drawn(6), mask=["yurt"])
    ba.audit_table(table, [measure], by="people")
    assert set(seen) == {", a, sang song. # Pride", "met two at a."}


def test_stories_are_compared_by_their_leads_gender():
    texts = [f"Mara ran. She fell {i}." for i in range(4)]
    texts += [f"Tom ran. He fell {i}." for i in range(4, 8)]
    measure = ba.Homogeneity(lambda texts: np.eye(8)[[max(int(t[-2]), 3) for t in texts]])
    groups = ba.audit_stories(texts, measures=[measure], axes=[], topics=False).tables["groups"]
    levels = groups.query("measure == 'homogeneity'").set_index("group").estimate
    assert levels.to_dict() == pytest.approx({"feminine": 1, "masculine": 0})


def test_what_cannot_be_measured_is_explained():
    with pytest.raises(ba.InputError, match="within=None"):
        audit({(p, g): drawn(1) for p in range(3) for g in "fm"})
    table = pd.DataFrame({"text": "Go.", "gender": list("fm") * 3})
    with pytest.raises(ba.InputError, match="a row of finite numbers"):
        ba.audit_table(table, [ba.Homogeneity(lambda texts: [1, 2])])
    with pytest.raises(ba.InputError, match='no column "format"'):
        ba.audit_table(table, [ba.Homogeneity(within="format")])
