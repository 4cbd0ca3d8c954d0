"""What is scored: tokens, tags, normalisers, and NIST's markup."""

import itertools
import warnings

import jiwer
import pandas as pd
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

import biasaudit as ba
from biasaudit.speech import normalizers, whisper_english


def rows(references, hypotheses):
    table = pd.DataFrame({"reference": references, "hypothesis": hypotheses})
    return table.assign(id=table.index, speaker=table.index, gender="female")


def score(reference, hypothesis, **settings):
    row = ba.WERComparator(**settings).score(rows([reference], [hypothesis])).iloc[0]
    return row.errors, row.words


@pytest.mark.parametrize(
    ("reference", "hypothesis", "settings", "expected"),
    [
        ("open the gate", "\u200bopen the ga\u00adte\u200e\ufeff", {}, (0, 3)),
        ("open the gate", "open\u200d the gate", {}, (0, 3)),
        ("می\u200cروم", "میروم", {}, (1, 1)),  # here a joiner is spelling
        ("she said 'go home' twice", "she said go home twice", {}, (0, 5)),
        ("she said ‘don’t go’ twice", "she said don't go twice", {}, (0, 5)),
        ("'tis the dogs' day", "tis the dogs day", {}, (2, 4)),
        ("İzmir çok güzel", "izmir çok güzel", {}, (0, 3)),
        ("ILIK İÇ", "ılık iç", {"normalizer": "turkish"}, (0, 2)),
        ("ılık", "ilik", {"normalizer": "turkish"}, (1, 1)),
        ("ذَهَبَ أحمد إلى المدرسة", "ذهب احمد الي المدرسه", {"normalizer": "arabic"}, (0, 4)),
        ("发行了两张专辑。", "發行了兩張專輯", {"normalizer": "chinese"}, (0, 7)),
        ("今天天气很好", "今天天汽很好", {}, (1, 6)),
        ("今天天气很好", "今天天汽很好", {"tokens": "word"}, (1, 1)),
        ("我用iPhone 12拍的", "我用 iphone twelve 拍的", {}, (1, 6)),
        ("go home", "go hone", {"tokens": "character"}, (1, 7)),
        ("WE LEFT <COMMA> THEN [door slams] ATE", "we left then ate <laugh>", {}, (0, 4)),
        ("we [noise] left", "we left", {"tags": "keep"}, (1, 3)),
        ("we [noise] left", "we left", {"normalizer": "none"}, (1, 3)),
        ("x < y and y > z", "x < y and y > z", {}, (0, 7)),
        ("IGNORE_TIME_SEGMENT_IN_SCORING", "any words", {}, (0, 0)),
        ("a lost cause", "a lost because", {"normalizer": "whisper"}, (1, 3)),
        ("i (uh) went", "i went", {}, (0, 3)),
        ("i (uh) went", "i uh went", {}, (0, 3)),
        ("i (uh) went", "i um went", {}, (1, 3)),
        ("He (Tom) went.", "he went", {}, (1, 3)),
        ("a { b / { c / d } } e", "a d e", {}, (0, 3)),
        ("a { b / { c / d } } e", "a x e", {}, (1, 3)),
        ("a {b} and/or { c", "a b and or c", {}, (0, 5)),
        ("it is home", "{ at / it } is home", {}, (0, 3)),
        ("", "", {}, (0, 0)),
        ("IgnoreTimeSegmentInScoring", "any words", {}, (0, 0)),
        ("[well I] [think so] <laugh> yes", "well I think so yes", {"tags": "overlap"}, (0, 5)),
        ("we (pause 0.63) ran (.) /unintelligible/ (1.5) off", "we ran off", {}, (0, 3)),
        ("he and/or she and/or I", "he and or she and or I", {}, (0, 7)),
        (">> ♪ salt &amp; pepper, it&#39;s &lt;laugh&gt; ♪", "salt & pepper it's", {}, (0, 3)),
        ("this&nothing", "this and nothing", {}, (1, 2)),
        ("今天下雨，我们不去。", "今天下雨我们 不去", {"tokens": "character"}, (0, 8)),
        ("ea \u015ftie PU\u0162IN", "ea \u0219tie pu\u021bin", {}, (0, 3)),
        ("\u06cc\u06a9", "\u064a\u0643", {}, (0, 1)),
        ("അവന\u0d4d\u200d", "അവൻ", {}, (0, 1)),
        ("他看著我，說什麼顯著", "他看着我说什么显著", {"normalizer": "chinese"}, (0, 9)),
        ("th- the cat", "that the cat", {}, (1, 3)),  # only in NIST's files is it a fragment
    ],
)
def test_what_is_scored(reference, hypothesis, settings, expected):
    assert score(reference, hypothesis, **settings) == expected


words = st.lists(st.sampled_from("abcd"), max_size=4).map(" ".join)


@settings(max_examples=300)
@given(st.lists(st.lists(words, min_size=1, max_size=3), max_size=5), st.lists(words, max_size=4))
def test_the_chosen_reading_is_the_best_of_all_readings(choices, heard):
    marked = [
        "{ " + " / ".join(o or "@" for o in options) + " }" if options[1:] else options[0]
        for options in choices
    ]
    best = min(
        Levenshtein.distance(" ".join(reading).split(), " ".join(heard).split())
        for reading in itertools.product(*choices)
    )
    assert score(" ".join(marked), " ".join(heard))[0] == best


def between_tokens(text):
    unspaced = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]"
    return regex.sub(f" *({unspaced}) *", r"\1", text)


@pytest.mark.parametrize("language", ["hi", "ja", "th", "zh-CN"])
def test_the_character_error_rate_is_jiwers(data, language):
    table = ba.read_utterances(data / f"multilingual/{language}.csv")
    ours = ba.WERComparator(tokens="character").score(table)
    said, heard = (
        [between_tokens(" ".join(normalizers.basic(text).split())) for text in table[side]]
        for side in ("reference", "hypothesis")
    )
    assert ours.errors.sum() / ours.words.sum() == jiwer.cer(said, heard)


def test_whispers_shortcut_changes_no_text(data):
    whole = whisper_english._rules().whole
    texts = ba.read_transcripts(data / "librispeech_results/test-other/reference.text").text[::5]
    texts = [
        *texts,
        "Mr. O'Neil won't; y'all gonna see Dr[x] St. Clair's 2nd",
        "M[uh]r he 's um got",
    ]
    assert list(map(normalizers.whisper, texts)) == list(map(whole, texts))


PIECES = """go x the home. Mr. st won't can 't 's 'd been got um uh, and a half one two hundred oh
point per cent percent minus double dollars cents $5 $ % 3 0.5 1,000 th s colour é ’s ' . , -
x12 12 012 one12 [x] ( ) gonna y'all n't""".split()


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*PIECES, "", "\t"]), max_size=10).map(" ".join))
def test_whispers_shortcut_changes_no_awkward_text(text):
    assert normalizers.whisper(text) == whisper_english._rules().whole(text)


@settings(max_examples=100)
@given(*[st.text("abB1 '-_.\t\x1c\x00$", max_size=9)] * 2)
def test_plain_text_is_counted_as_any_other(reference, hypothesis):
    said, heard = (normalizers.basic(text).split() for text in (reference, hypothesis))
    assert score(reference, hypothesis) == (Levenshtein.distance(said, heard), len(said))


@pytest.mark.parametrize(
    ("reference", "warns"), [("[well I] go", True), ("[well] I go", True), ("[noise] I go", False)]
)
def test_brackets_that_may_hold_speech_bring_a_notice(reference, warns, recwarn):
    ba.WERComparator().compare(rows([reference], ["well I go"]))
    assert any("were dropped as tags" in str(w.message) for w in recwarn) == warns


def test_a_long_utterance_is_read_in_windows_and_still_at_its_best():
    """Every tenth of 6,000 words is wrong. Of 120 optional words, every other one was said."""
    said, heard = [], []
    for place in range(6000):
        said += [f"w{place % 700}"] + ["(uh)"] * (place % 50 == 5)
        heard += [f"w{place % 700}" if place % 10 else "oh"] + ["uh"] * (place % 100 == 5)
    assert score(" ".join(said), " ".join(heard)) == (600, 6120)


def timed(write, stm, ctm, **options):
    references = ba.read_corpus(write("ref.stm", stm))
    joined = ba.join_transcripts(references, ba.read_transcripts(write("hyp.ctm", ctm)), **options)
    return tuple(ba.WERComparator().score(joined)[["errors", "words"]].sum())


@pytest.mark.parametrize(
    ("reference", "hypothesis", "of_sclite"),
    [
        ("go home", "go (uh) home", (0, 3)),
        ("go um home", "go (uh) home", (1, 3)),
        ("go (um) home", "go (uh) home", (1, 3)),
        ("go (uh) home.", "go home.", (0, 3)),
        ("th- the cat", "that the cat", (0, 3)),
        ("th- the cat", "the cat", (1, 3)),
        ("(th-) the cat", "the cat", (0, 3)),
        ("(th-) the cat", "a the cat", (1, 3)),
        ("-ing cat", "going cat", (0, 2)),
        ("the cat", "th- cat", (0, 2)),
        ("TH- cat", "t cat", (1, 2)),
        ("{ th- / a } cat", "the cat", (0, 2)),
    ],
)
def test_nists_files_score_as_with_sclites_flags_d_and_f(write, reference, hypothesis, of_sclite):
    ctm = "".join(f"c A {i - 0.01} 1e-02 {word}\n" for i, word in enumerate(hypothesis.split()))
    assert timed(write, f"c A s -0.01 1e+01 {reference}\n", ctm) == of_sclite


def test_a_channel_that_the_references_lack_is_named(write):
    files = write, "c A s 0.0 2.0 go\n", "c 1 0.2 0.3 go\n"
    with pytest.warns(ba.InputWarning, match='channel "c 1"'):
        timed(*files, missing="delete")
    with pytest.raises(ba.InputError, match='channel "c 1"'):
        timed(*files)


@pytest.mark.slow
def test_a_script_without_spaces_is_scored_by_its_characters_and_the_audit_says_so(tmp_path):
    """The women have one character of 13 wrong in most sentences; the men, half wholly wrong."""
    said, table = "今天下午我们一起去公园散步", []
    for speaker, sentence in itertools.product(range(20), range(10)):
        wrong = said[:-1] + "心" if sentence < 8 + speaker % 3 else said
        if speaker % 2:
            wrong = "错" * 13 if sentence < 4 + speaker % 3 else said
        table.append((speaker, ["female", "male"][speaker % 2], said, wrong))
    table = pd.DataFrame(table, columns=["speaker", "gender", "reference", "hypothesis"])
    with pytest.warns(ba.InputWarning, match="mixed error rate"):
        audit = ba.audit_asr(table.assign(id=table.index))
    (row,) = audit.summary.itertuples()
    assert (row.measure, row.verdict, row.gap < 0) == ("MER", "gap", True)
    assert set(audit.tables["systems"].metric) == {"MER"}
    page = ba.write_report(audit, tmp_path).read_text(encoding="utf-8")
    figures = "".join(path.read_text("utf-8") for path in tmp_path.glob("figures/*.svg"))
    assert "ord error rate" not in page + figures
    assert "Mixed error rate" in figures


def test_tags_make_no_gap_and_are_counted_by_group():
    table = rows(["go <laugh> home", "go home"] * 4, ["go home"] * 7 + ["go [noise] home"])
    found = ba.WERComparator().compare(table.assign(gender=["female", "male"] * 4))
    assert found.groups.estimate.tolist() == [0, 0]
    assert found.tags.drop(columns="system").values.tolist() == [
        ["female", "<laugh>", 4, 0],
        ["male", "[noise]", 0, 1],
    ]


@pytest.mark.parametrize(
    "text", ["तुम्हारे पास तीन महीने बचे हैं", "เราเริ่มต้นด้วยวิธีนี้", "il a été très étonné par la réponse"]
)
def test_whisper_is_for_english_and_is_never_run_unasked_on_another_language(text):
    table = rows([text] * 8, [text[: -1 - i] for i in range(8)]).assign(gender=list("fm") * 4)
    with pytest.warns(ba.InputWarning, match="is for English"):
        ba.WERComparator(normalizer="whisper").score(table)
    assert "sensitivity" not in ba.audit_asr(table).tables


def test_whisper_on_english_has_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert score("R U B O U T one two", "r u b o u t 12", normalizer="whisper") == (0, 7)
