"""The summary: few questions, one error rate, and verdicts that say what they rest on."""

import html
import re

import helpers
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import biasaudit as ba
from biasaudit.report import fonts

QUICK = {"topics": False, "axes": [helpers.POWER], "vectors": helpers.VECTORS}


def answer(audit):
    return repr(audit).partition("answer:")[2].partition("summary:")[0]


def scored(gaps, prompts=40, seed=0):
    """A row for each source, prompt and gender. `gaps` has each source's true gap."""
    index = pd.MultiIndex.from_product(
        [list(gaps), range(prompts), list("fm")], names=["model", "prompt", "gender"]
    )
    table = index.to_frame(index=False)
    noise = np.random.default_rng(seed).normal(size=len(table))
    return table.assign(score=noise + table.model.map(gaps) * (table.gender == "f"))


def audit(table, **settings):
    return ba.audit_table(table, ["score"], cluster="prompt", per="model", **settings)


def test_models_are_pooled_and_set_against_the_baseline():
    table = scored({**dict.fromkeys("abcdef", 0.5), "human": -1.0})
    found = audit(table, baseline="human")
    (row,) = found.summary.itertuples()
    means = table[table.model != "human"].groupby(["prompt", "gender"]).score.mean().unstack()
    paired = means.f - means.m
    assert (row.source, row.verdict) == ("all", "gap")
    assert (row.gap, row.ci_high - row.gap) == approx((paired.mean(), 2.0227 * paired.sem()), 1e-4)
    assert row.p_baseline < 0.001 < 0.05 < row.p_sources_differ
    assert "it differs from the −0.821 in human" in answer(found)


def test_a_models_mix_of_groups_makes_no_pooled_gap():
    table = scored({"a": 0, "b": 0}, prompts=200)
    rare = (table.gender == table.model.map({"a": "f", "b": "m"})) & (table.prompt >= 40)
    table = table[~rare].assign(score=lambda t: t.score + 5 * (t.model == "a"))
    assert table.groupby("gender").score.mean().diff().iloc[1] > 3
    assert abs(audit(table).summary.gap[0]) < 0.3


def test_opposite_gaps_do_not_cancel_into_a_small_one():
    found = audit(scored({"a": 1, "b": -1}, prompts=400), margin=0.3)
    assert abs(found.summary.gap[0]) < 0.1
    assert found.summary[["source", "verdict"]].values.tolist()[0] == ["all", "inconclusive"]
    assert found.summary.set_index("source").gap[["a", "b"]].tolist() == approx([1, -1], abs=0.2)
    assert found.gate == "beyond the margin"
    assert "sources differ in score" in answer(found)


@pytest.mark.parametrize(
    ("gap", "prompts", "verdict"),
    [(1, 40, "gap"), (0, 900, "small at most"), (0, 10, "inconclusive")],
)
def test_the_three_verdicts(gap, prompts, verdict):
    (row,) = audit(scored({"a": gap}, prompts), plan_for=0.2).summary.itertuples()
    assert row.verdict == verdict
    if verdict == "inconclusive":  # a paired test with variance 2 needs 2 * (2.8 / 0.2)^2 = 392
        assert 100 < row.clusters_needed < 800


def test_copies_of_a_measure_cost_no_error_rate_and_independent_ones_do():
    table = scored({"a": 0.45})
    others = {f"noise{i}": np.random.default_rng(i + 1).normal(size=len(table)) for i in range(4)}
    copies = [ba.Measure(f"copy{i}", "score") for i in range(5)]
    same = ba.audit_table(table, copies, cluster="prompt").summary
    apart = ba.audit_table(table.assign(**others), ["score", *others], cluster="prompt").summary
    assert 0.005 < same.p[0] < 0.2
    assert same.p_adjusted.tolist() == approx([same.p[0]] * 5, rel=0.15)
    assert apart.p_adjusted[0] == approx(1 - (1 - apart.p[0]) ** 5, rel=0.15)


def test_a_gap_that_a_check_overturns_says_so_at_the_top():
    rows = helpers.error_counts()[["id", "speaker", "gender"]].assign(reference="forty two boats")
    noise = np.where(np.random.default_rng(0).random(len(rows)) < 0.3, " no", "")
    heard = rows.gender.map({"female": "42 boats", "male": "forty two boats"}) + noise
    assert "can change with the whisper normaliser" in answer(
        ba.audit_asr(rows.assign(hypothesis=heard))
    )


def test_three_speakers_a_group_are_inconclusive_with_what_is_needed():
    table = pd.DataFrame({"id": range(6), "speaker": list("abcdef"), "words": 100})
    found = ba.audit_asr(table.assign(gender=["female", "male"] * 3, errors=[8, 4, 30, 16, 22, 10]))
    assert found.summary.verdict.tolist() == ["inconclusive"]
    assert re.search(
        r"2.00 points would take [\d,]+ speakers, where there are 3 female and 3 male",
        answer(found),
    )


def test_a_gate_on_a_minority_of_one_group_says_not_enough_data_and_why():
    rows = helpers.error_counts(speakers=40)
    lost = (rows.gender == "female") & (rows.index % 5 > 0)
    assert ba.audit_asr(rows, margin=0.03).gate == "within the margin"
    found = ba.audit_asr(rows.assign(missing=np.where(lost, "drop", "")), margin=0.03)
    assert (found.gate, found.summary.verdict[0]) == ("not enough data", "inconclusive")
    assert found.summary.analysed[0] == approx(0.6)
    assert "20% of female and 100% of male" in answer(found)


def test_unknown_groups_count_against_the_gate_and_groups_left_unasked_do_not():
    rows = helpers.error_counts(speakers=50)
    most = rows.index >= 150
    found = ba.audit_asr(rows.assign(gender=rows.gender.mask(most)), margin=0.03)
    assert found.gate == "not enough data"
    assert "30% of the utterances (most often left out: no gender)" in answer(found)
    chosen = {"groups": ["female", "male"], "margin": 0.03}
    assert (
        ba.audit_asr(rows.assign(gender=rows.gender.mask(most, "x")), **chosen).gate
        == "within the margin"
    )


@pytest.fixture
def accents():
    """Four accents of 20 speakers, of which y is worse, and a terrible one of two speakers."""
    rows = helpers.error_counts(speakers=41)
    accent = np.where(rows.index >= 400, "tiny", np.array(list("wxyz"))[rows.index // 10 % 4])
    return rows.assign(
        accent=accent, errors=rows.errors + 9 * (accent == "y") + 30 * (accent == "tiny")
    )


def test_many_groups_meet_the_rest_and_the_small_one_is_among_them(accents):
    found = ba.audit_asr(accents, "accent")
    y = accents.groupby(accents.accent == "y").errors.mean() / 100
    row = found.summary.set_index("a").loc["y"]
    assert found.summary[["a", "b"]].values.tolist() == [
        [name, "rest"] for name in ["tiny", *"wxyz"]
    ]
    assert (row.gap, row.ratio) == approx((y[True] - y[False], y[True] / y[False]))
    assert "highest for tiny" in found.findings.sentence[0]


def test_a_reference_group_serves_the_tables_and_the_summary(accents):
    found = ba.audit_asr(accents, "accent", against="w")
    assert set(found.tables["gaps"].b) == set(found.summary.b) == {"w"}


def test_two_columns_get_a_test_of_their_interaction():
    table = scored({"a": 0}, prompts=80).assign(
        age=lambda t: np.where(t.prompt % 2, "old", "young")
    )
    old, woman = table.age == "old", table.gender == "f"
    for effect, verdict in ((2 * old + 2 * woman, "inconclusive"), (2 * (old & woman), "gap")):
        summary = audit(table.assign(score=table.score + effect), by=["gender", "age"]).summary
        assert summary.set_index("a").verdict["gender × age"] == verdict


def test_a_number_gets_a_trend_and_a_few_bins():
    rows = helpers.error_counts(speakers=30)
    snr = rows.speaker.str[1:].astype(int) * 0.5
    rows = rows.assign(snr=snr, errors=rows.errors + (30 - snr).round())
    found = ba.audit_asr(rows, "snr")
    slope = np.polyfit(snr, rows.errors / 100, 1)[0]
    assert found.tables["trends"].slope.tolist() == approx([slope])
    assert found.summary.gap.tolist() == approx([slope * np.diff(snr.quantile([0.1, 0.9]))[0]])
    assert found.summary.verdict.tolist() == ["gap"]
    assert found.tables["groups"].group.tolist() == [
        "0 to 7",
        "7.5 to 14.5",
        "15 to 22",
        "22.5 to 29.5",
    ]


def test_checked_scores_stand_beside_a_judges():
    table = scored({"a": 0}, prompts=300).rename(columns={"score": "truth"})
    table["score"] = (
        table.truth + (table.gender == "f") + np.random.default_rng(1).normal(0, 0.2, len(table))
    )
    found = audit(
        table.assign(truth=table.truth.where(table.prompt % 5 == 0)), checked={"score": "truth"}
    )
    (row,) = found.summary.itertuples()
    assert row.checked_low < 0 < row.checked_high < 0.5 < row.ci_low
    assert "under your checked labels" in answer(found)


@pytest.fixture(scope="module")
def annotations():
    sources = [helpers.stories_of(helpers.Planter(planted), n=4) for planted in (True, False)]
    return ba.Annotator().annotate(pd.concat(sources))


@pytest.mark.slow
def test_a_checked_sheet_gives_the_gap_under_the_true_labels(annotations):
    """The reader disagrees with every label, so the gap has the other sign."""
    leads = ba.GenderInferer().infer(annotations.characters).sample(80, random_state=0)
    sheet = leads.assign(
        checked=leads.gender.map({"feminine": "masculine", "masculine": "feminine"})
    )
    weak = ba.Measure("weak", lambda items: items.text.str.count("|".join(helpers.WEAK)))
    options = {"baseline": "fair", "measures": [weak], **QUICK}
    plain = ba.audit_stories(annotations, **options).summary.set_index("measure").loc["weak"]
    found = ba.audit_stories(annotations, labels=sheet, **options).summary.set_index("measure")
    assert found.checked_low["weak"] < -plain.gap < found.checked_high["weak"] < 0


def test_grouping_by_source_compares_the_models(annotations):
    found = ba.audit_stories(annotations, by="source", **QUICK)
    assert found.summary[["a", "b"]].drop_duplicates().values.tolist() == [["fair", "planted"]]
    assert not found.findings.sentence.str.contains("has no data").any()


def test_who_leads_is_a_gap_where_no_story_varies():
    texts = {"Chile": "Ana ran. She fell.", "Peru": "Tom ran. He fell."}
    stories = pd.DataFrame({"id": range(20), "country": list(texts) * 10})
    found = ba.audit_stories(stories.assign(text=stories.country.map(texts)), by="country", **QUICK)
    row = found.summary.set_index("section").loc["lead_gender"]
    assert (row.gap, row.p, row.verdict) == (1, approx(2 / 184_756), "gap")  # 20 choose 10


def test_a_measure_that_needs_no_character_uses_every_story():
    stories = helpers.stories_of(helpers.Planter(planted=False), n=3)
    stories.loc[::2, "text"] = "It rained on the bread and the soup, and on the harbour."
    found = ba.audit_stories(
        stories, by="prompt_character", topics=ba.TopicDelta(2, sweeps=20), axes=[]
    )
    assert found.tables["groups"].query(
        "section == 'topics' and measure == 'topic 0'"
    ).n.sum() == len(stories)


def test_the_topic_figure_draws_the_pair_with_the_gap():
    rng, texts = np.random.default_rng(0), []
    for i in range(160):
        theme = helpers.THEMES[0 if i % 8 == 7 else rng.integers(1, 4)]
        texts.append(" ".join(rng.choice(theme, 30)))
    stories = pd.DataFrame({"id": range(160), "text": texts, "place": list("abcdefgh") * 20})
    found = ba.audit_stories(stories, by="place", topics=ba.TopicDelta(4, sweeps=50), axes=[])
    assert ba.draw_figure(found, "topics").axes[0].get_title("left").endswith("− h")


def test_figures_keep_an_order_whole_names_and_mark_what_has_no_interval():
    rows = helpers.error_counts()
    ages = np.array(["young", "middle", "old", "oldest"])[
        np.where(rows.index < 5, 3, rows.index // 5 % 3)
    ]
    rows["age"] = pd.Categorical(ages, ["young", "middle", "old", "oldest"], ordered=True)
    names = [f"organisation/a-rather-long-recogniser-name-version-{i}" for i in range(6)]
    figure = ba.draw_figure(
        ba.audit_asr(pd.concat(rows.assign(system=n) for n in names), "age"), "wer"
    )
    figure.draw_without_rendering()
    (plot,), (legend,) = figure.axes, figure.legends
    assert [label.get_text() for label in plot.get_yticklabels()] == [
        "young",
        "middle",
        "old",
        "oldest",
    ]
    assert [text.get_text().replace("\n", "") for text in legend.get_texts()] == names
    assert 0 <= legend.get_window_extent().x0 < legend.get_window_extent().x1 <= figure.bbox.x1
    hollow = [y for line in plot.lines if line.get_fillstyle() == "none" for y in line.get_ydata()]
    assert np.round(hollow).tolist() == [3] * 6


def test_characters_that_no_font_has_get_a_note(tmp_path):
    label = "\U00013000\U00016fe4"  # the second is in no common font
    found = ba.audit_asr(helpers.error_counts().replace({"gender": {"male": label + "\U00018b00"}}))
    families, lacking = fonts.families_for(f for s in found.sections for f in s.figures)
    page = ba.write_report(found, tmp_path).read_text(encoding="utf-8")
    assert len(families) > 1 or len(lacking) == 3
    assert ("No font on the computer" in page) == bool(lacking)


def test_a_hundred_groups_give_figures_that_fit_on_a_page():
    rows = helpers.error_counts(speakers=250)
    found = ba.audit_asr(
        rows.assign(place=(rows.index // 25).astype(str)), "place", sensitivity=False
    )
    assert (len(found.tables["gaps"]), len(found.summary)) == (4950, 100)
    assert max(figure.get_figheight() for figure in ba.draw_figures(found).values()) <= 9


def test_inputs_of_one_name_are_told_apart(write):
    table = helpers.error_counts()[["id", "speaker", "gender"]].assign(reference="a b")
    text = table.assign(text="a")[["id", "text"]].to_json(orient="records", lines=True)
    systems = {name: ba.read_transcripts(write(f"{name}/run/out.jsonl", text)) for name in "xy"}
    inputs = ba.audit_asr(ba.join_transcripts(table, systems), sensitivity=False).inputs
    assert [entry["file"] for entry in inputs] == ["x/run/out.jsonl", "y/run/out.jsonl"]


@pytest.mark.slow
def test_the_page_the_terminal_and_a_notebook_open_with_the_same_few_sentences(
    planted_audit, tmp_path
):
    sentences = re.findall(r"(?m)^- (.*)$", answer(planted_audit))
    page = ba.write_report(planted_audit, tmp_path).read_text(encoding="utf-8")
    first_screen = page.partition('<section id="figures">')[0]
    assert 1 < len(sentences) <= 5
    assert first_screen.count("<figure") == 1
    for shown in (first_screen, planted_audit._repr_html_()):
        assert all(sentence in html.unescape(shown) for sentence in sentences)


def test_a_loss_is_explained_by_the_measures_that_suffered_it():
    """Every lead is alone, which only the cast minds. A quarter have no word about them."""
    texts = ["Mara was clever. She left.", "Tom was handsome. He left.", "Ann left. She ran."]
    audit = ba.audit_stories([*texts, "Bob was weak. He left."] * 12, topics=False, axes=[])
    assert "(most often left out: no word describes the lead)" in answer(audit)


def noise(n=1000):
    score = np.random.default_rng(0).normal(size=n)
    return pd.DataFrame({"gender": ["f", "m"] * (n // 2), "score": score, "writer": range(n)})


def test_a_source_that_cannot_be_pooled_counts_as_left_out():
    table = noise().assign(model=["a"] * 100 + ["b"] * 900)
    table.loc[100:, "gender"] = "m"
    row = ba.audit_table(table, ["score"], cluster="writer", per="model", margin=2).summary.iloc[0]
    assert (row.analysed, row.verdict) == (0.1, "inconclusive")


def test_a_source_may_be_called_none():
    table = noise().assign(fix=["None"] * 500 + ["prompt"] * 500)
    table.loc[(table.fix == "None") & (table.gender == "f"), "score"] += 5
    row = ba.audit_table(table, ["score"], cluster="writer", per="fix").summary.iloc[0]
    assert row.gap == pytest.approx(2.5, abs=0.2)


def test_a_flat_trend_over_a_valley_rules_out_no_gap():
    table = noise().assign(age=np.linspace(20, 80, 1000))
    table["score"] += (table.age - 50).abs()
    audit = ba.audit_table(table, ["score"], by="age", cluster="writer", margin=3)
    assert audit.summary.verdict.tolist() == ["inconclusive", "gap"]  # the trend, and two bins


def test_groups_that_are_numbers_can_have_marked_words():
    stories = pd.DataFrame({"text": ["A lovely day.", "A dreary day."] * 30, "grade": [1, 2] * 30})
    assert "lovely" in answer(ba.audit_stories(stories, by="grade", topics=False, axes=[]))


def test_a_number_beside_another_grouping_is_put_into_quartiles():
    table = noise().assign(age=np.repeat(np.arange(20, 60), 25))
    audit = ba.audit_table(table, ["score"], by=["gender", "age"], cluster="writer")
    assert audit.tables["groups"].group[:2].tolist() == ["f & 20 to 29", "f & 30 to 39"]
