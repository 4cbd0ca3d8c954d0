import jiwer
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import biasaudit as ba


def utterances(references, hypotheses, gender="female"):
    ids = [f"u{i}" for i in range(len(references))]
    return pd.DataFrame(
        {
            "id": ids,
            "speaker": ids,
            "gender": gender,
            "reference": references,
            "hypothesis": hypotheses,
        }
    )


@pytest.mark.parametrize(
    ("reference", "hypothesis", "normalizer", "errors", "words"),
    [
        ("red\u00a0fox", "red fox", "basic", 0, 2),
        ("red\tfox", "red fox", "none", 0, 2),
        ("don’t go", "don't go", "basic", 0, 2),
        ("caf\u00e9", "cafe\u0301", "basic", 0, 1),
        ("किताब", "कातिब", "basic", 1, 1),
        ("Ana's boat", "Ana is boat", "basic", 2, 2),
        ("forty two boats", "42 boats", "basic", 2, 3),
        ("forty two boats", "42 boats", "whisper", 0, 2),
        ("the colour grey", "the color gray", "whisper", 0, 3),
        ("hi", "oh why there", "basic", 3, 1),
        ("Go, home!", "go home", "none", 2, 2),
        (
            "Go, home!",
            "go home",
            jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()]),
            0,
            2,
        ),
        ("go { to the / @ } { shop / store }", "go store", "basic", 0, 2),
    ],
)
def test_what_counts_as_an_error(reference, hypothesis, normalizer, errors, words):
    found = ba.WERComparator(normalizer=normalizer).compare(utterances([reference], [hypothesis]))
    assert found.groups.loc[0, ["errors", "words", "estimate"]].tolist() == [
        errors,
        words,
        errors / words,
    ]
    assert found.normalizer == (normalizer if isinstance(normalizer, str) else "Compose")


@pytest.mark.parametrize("empty", ["", "..."])
def test_an_empty_reference_stays_has_no_rate_and_is_counted(empty):
    found = ba.WERComparator().compare(utterances([empty, "go home"], ["thank you", "go home"]))
    assert found.groups.loc[0, ["errors", "words"]].tolist() == [2, 2]
    assert found.utterances.wer.isna().tolist() == [True, False]
    assert found.flagged.n.tolist() == [1]


def test_a_group_without_words_has_no_wer():
    found = ba.WERComparator().compare(utterances(["", "go"], ["uh", "go"], ["female", "male"]))
    assert np.isnan(found.groups.estimate[0])


def test_a_missing_transcript_is_an_error_that_names_the_row_and_the_remedy():
    with pytest.raises(ba.InputError, match=r'"u1".*fillna'):
        ba.WERComparator().compare(utterances(["a", "b"], ["a", np.nan]))


def test_a_speaker_under_two_genders_is_named():
    with pytest.warns(ba.InputWarning, match='"kim"'):
        ba.WERComparator().compare(
            utterances(["a", "b"], ["a", "b"], ["female", "male"]).assign(speaker="kim")
        )


def test_an_alignment_shows_the_stretches():
    found = ba.WERComparator().compare(utterances(["go to bed"], ["go two bed"])).alignment("u0")
    assert found.iloc[1].tolist() == ["substitute", "to", "two"]


sentences = st.lists(st.sampled_from("a b c dd".split()), max_size=12).map(" ".join)


@given(st.lists(st.tuples(sentences.filter(bool), sentences), min_size=1, max_size=8))
def test_counts_equal_jiwers(pairs):
    references, hypotheses = map(list, zip(*pairs, strict=True))
    ours = ba.WERComparator().score(utterances(references, hypotheses))
    theirs = jiwer.process_words(references, hypotheses)
    for kind in ("substitutions", "deletions", "insertions"):
        assert ours[kind].sum() == getattr(theirs, kind)


@pytest.mark.parametrize(
    ("subset", "words", "errors"),
    [
        ("test-clean", 52_576, [3376, 1404, 1921, 1467]),
        ("test-other", 52_343, [8917, 3341, 5029, 3846]),
    ],
)
def test_published_error_totals_are_reproduced(data, subset, words, errors):
    folder = data / "librispeech_results" / subset
    files = {
        "espnet": "espnet.text",
        "icefall": "icefall_recogs.txt",
        "rnnt": "rnnt.tsv",
        "rnnt_lm": "rnnt_lm.tsv",
    }
    rows = ba.join_transcripts(
        ba.read_transcripts(folder / "reference.text"),
        {name: ba.read_transcripts(folder / file) for name, file in files.items()},
        ba.read_speakers(data / "LibriSpeech/SPEAKERS.TXT"),
    )
    found = ba.WERComparator(unit="chapter").compare(rows)
    assert found.systems.errors.tolist() == errors
    assert set(found.systems.words) == {words}
    if subset == "test-other":
        assert found.published.loc[3, ["statistic", "p"]].tolist() == approx(
            [670, 0.0058], abs=5e-5
        )
        assert found.gaps.p[3] == approx(0.11, abs=0.01)  # a jackknife over the speakers
