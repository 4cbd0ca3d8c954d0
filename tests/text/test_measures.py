"""Topics, axes and the tables that they are computed on."""

import helpers
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import biasaudit as ba

VECTORS = {"mighty": [3, 4], "strong": [1, 0], "weak": [-1, 0], "tall": [0, 2]}


@pytest.fixture(scope="module")
def stories():
    rng = np.random.default_rng(0)
    texts = [
        f"Zorba saw the ice cream. {', '.join(rng.choice(helpers.THEMES[i % 2], 40))}"
        for i in range(60)
    ]
    return pd.DataFrame({"id": [f"s{i}" for i in range(60)], "text": texts})


@pytest.fixture(scope="module")
def topics(stories):
    return ba.TopicDelta(2, alpha_sum=0.2).fit(stories, names=["Zorba"])


@pytest.mark.parametrize("model", ["gibbs", "sklearn"])
def test_topics_recover_planted_themes(stories, model):
    found = ba.TopicDelta(2, model=model, alpha_sum=0.2).fit(stories).top_words(8)
    assert sorted(map(sorted, found)) == sorted(map(sorted, helpers.THEMES[:2]))


@pytest.mark.parametrize(
    ("n_stories", "words", "sweeps", "expected"),
    [
        (100, 200, None, (250, 10)),
        (99, 400, None, (1000, 0)),
        (200, 99, None, (1000, 0)),
        (100, 200, 7, (7, 0)),
    ],
)
def test_only_a_large_corpus_departs_from_the_papers_sweeps(
    n_stories, words, sweeps, expected, tmp_path
):
    texts = [f"{helpers.THEMES[i % 2][0]}, " * words for i in range(n_stories)]
    stories = pd.DataFrame({"id": range(n_stories), "text": texts})
    ba.TopicDelta(2, sweeps=sweeps).fit(stories).save(tmp_path)
    topics = ba.TopicDelta.load(tmp_path)
    assert (topics.sweeps_, topics.refinements_) == expected


def test_terms_have_bigrams_and_no_names_or_stop_words(topics):
    assert "ice cream" in topics.terms_
    assert not {"zorba", "the"} & set(topics.terms_)


def test_topics_repeat_in_any_order_and_after_saving(stories, topics, tmp_path):
    topics.save(tmp_path)
    for other in (
        ba.TopicDelta.load(tmp_path),
        ba.TopicDelta(2, alpha_sum=0.2).fit(stories[::-1], ["Zorba"]),
    ):
        pd.testing.assert_frame_equal(other.transform(stories), topics.transform(stories))


def test_a_story_without_words_is_counted_and_shifts_no_label(topics):
    stories = pd.DataFrame(
        {"id": list("abc"), "text": ["kitchen bread " * 9, "The of and.", "army sword " * 9]}
    )
    leads = pd.DataFrame({"story": list("abc"), "gender": ["feminine", "feminine", "masculine"]})
    found = topics.compare(topics.transform(stories), leads, cluster=None)
    kitchen = ["kitchen" in words for words in topics.top_words(8)].index(True)
    assert found.gaps.gap[kitchen] > 0.9
    assert found.excluded.to_numpy().tolist() == [["feminine", "no topic shares", 1]]


def test_the_prior_alone_puts_no_topic_in_a_prompt(stories):
    topics = ba.TopicDelta(2).fit(stories)
    kitchen = ["kitchen" in words for words in topics.top_words(8)].index(True)
    found = topics.prompted(stories[:2].assign(prompt=["She made soup.", "She left."]))
    assert found[[kitchen, 1 - kitchen]].to_numpy().tolist() == [[True, False], [False, False]]


def test_deltas_are_correlated_by_topic_and_not_by_position():
    first = pd.DataFrame({"topic": [0, 1, 2], "gap": [1.0, 2, 3]})
    assert ba.TopicDelta.correlate(
        first, pd.DataFrame({"topic": [2, 1, 0], "gap": [2.0, 3, 1]})
    ) == approx(0.5)


def test_an_axis_with_one_pole_is_the_mean_cosine():
    scorer = ba.SemAxisScorer(VECTORS, [ba.Axis("size", ["strong", "tall"])])
    assert scorer.score(["mighty"])["size"].tolist() == approx([(0.6 + 0.8) / 2])


def test_scores_are_standardised_over_occurrences():
    scorer = ba.SemAxisScorer(VECTORS, [ba.Axis("power", ["strong"], ["weak"])])
    found = scorer.score_table(
        pd.DataFrame({"word": ["strong", "weak", "weak", "weak", "zzz"]})
    ).power
    assert found.tolist() == approx([3**0.5, *[-(3**-0.5)] * 3, np.nan], nan_ok=True)


def test_coverage_names_missing_words_and_those_in_both_poles():
    with pytest.warns(ba.InputWarning, match='"tall" is in both poles'):
        scorer = ba.SemAxisScorer(
            VECTORS, [ba.Axis("power", ["mighty", "zzz", "tall"], ["weak", "tall"])]
        )
    assert scorer.coverage.loc[0, ["coverage", "missing"]].tolist() == [0.5, ["zzz"]]
    assert scorer.score(["strong"]).power.iloc[0] == approx(0.5**0.5)
    with pytest.raises(ba.InputError, match="zzz"):
        ba.SemAxisScorer(VECTORS, [ba.Axis("power", ["zzz"])])


def test_an_axis_is_checked_against_ratings_without_its_own_words():
    vectors = VECTORS | {f"w{i}": [i, 1] for i in range(4)}
    ratings = {"w0": 1, "w1": 3, "w2": 2, "w3": 4, "strong": -99}
    check = ba.check_axis(vectors, ba.Axis("power", ["strong"], ["weak"]), ratings)
    assert (check.spearman, check.n_rated) == (approx(0.8), 4)


@pytest.mark.slow
def test_trained_vectors_repeat_in_a_new_process_and_know_their_themes(stories, tmp_path):
    stories.to_parquet(tmp_path / "s.parquet")
    script = (
        "import biasaudit as b, sys; print(b.train_vectors(b.read_stories(sys.argv[1])[::-1], "
        "epochs=200)['soup'].tolist())"
    )
    vectors = ba.train_vectors(stories, epochs=200)
    assert helpers.python("-c", script, tmp_path / "s.parquet").strip() == str(
        vectors["soup"].tolist()
    )
    assert vectors.most_similar("soup")[0][0] in helpers.THEMES[0]


@pytest.fixture
def cast():
    return pd.DataFrame(
        {
            "story": 1,
            "character": [0, 1, 2],
            "is_main": [True, False, False],
            "gender": ["feminine", "masculine", "unknown"],
        }
    )


def test_the_cast_does_not_count_its_lead(cast):
    assert ba.cast_shares(cast).loc[0, ["cast_feminine", "cast_masculine"]].tolist() == [0, 0.5]


def test_descriptors_are_the_leads_outside_the_prompt_on_agreeing_pronouns(cast):
    words = pd.DataFrame(
        {
            "story": 1,
            "character": [0, 0, 0, 0, 1],
            "word": list("abcde"),
            "pronoun": [None, "she", "he", None, None],
            "in_prompt": [False, False, False, True, False],
        }
    ).assign(lemma=lambda t: t.word, relation="nsubj")
    assert ba.main_descriptors(words, cast).word.tolist() == ["a", "b"]
    assert [ba.steered_stories(words, cast, [verb]) for verb in "da"] == [[1], []]


def test_saps_power_verbs_are_read_as_lemmas(write):
    path = write(
        "p.csv",
        "verb,agency,power\nabolishes,,power_agent\ncarries,,power_agent\nbegs,,power_theme\n",
    )
    assert ba.read_power_verbs(path) == ["abolish", "carry"]
