"""One decision: whatever a user reads of an audit says the same, on awkward data too."""

import re

import helpers
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import biasaudit as ba
from biasaudit.audits.audit import opening_of
from biasaudit.cli.shared import exit_code

WITHIN, BEYOND, TOO_LITTLE = "within the margin", "beyond the margin", "not enough data"


def said(audit):
    return " ".join(opening_of(audit).answer)


def summary_of(audit):
    return next(section for section in audit.sections if section.name == "summary")


def random_audit(seed):
    """Groups, sources, gaps, margins, strays, losses and people's labels, all at random."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([30, 200, 1500]))
    table = pd.DataFrame(
        {
            "group": rng.choice(list("abcd")[: rng.integers(2, 5)], n),
            "model": rng.choice(["x", "y"][: rng.integers(1, 3)], n),
            "writer": rng.integers(n // 3, size=n),
        }
    )
    gaps = {model: rng.choice([0, 0, 0.15, 1, -1]) for model in "xy"}
    table["score"] = rng.normal(size=n) + table.model.map(gaps) * (table.group == "a")
    table["people"] = (table.score + rng.choice([0, 1]) * (table.group == "b"))[::2]
    if rng.random() < 0.15:
        table.loc[0, "group"] = "stray"
    if rng.random() < 0.15:
        table.loc[(table.group == "a") & (table.index % 4 > 0), "score"] = np.nan
    return ba.audit_table(
        table,
        ["score"],
        by="group",
        per="model",
        cluster="writer",
        margin=[None, 0.3, 0.6, 2][rng.integers(4)],
        before="x" if table.model.nunique() > 1 and rng.random() < 0.25 else None,
        checked={"score": "people"} if rng.random() < 0.2 else None,
        sensitivity=False,
    )


@pytest.mark.parametrize(
    "seed", [*range(25), *(pytest.param(s, marks=pytest.mark.slow) for s in range(25, 150))]
)
def test_the_sentences_the_summary_the_marks_the_gate_and_the_exit_code_agree(seed):
    audit = random_audit(seed)
    rows = audit.summary
    section = summary_of(audit)
    gaps, small = (rows[rows.verdict == verdict] for verdict in ("gap", "small at most"))

    assert ("a gap of" in section.sentences[0].partition("in this sample")[0]) == bool(len(gaps))
    if "no gap was found" in said(audit).lower():
        assert len(small) == len(rows)
    if (rows.verdict == "inconclusive").all():
        assert re.match("The data cannot tell|The sources differ", section.sentences[0])

    assert (gaps.ci_low * gaps.ci_high > 0).all()
    assert (small.gap.abs() < small.worth).all()
    for figure in section.figures:
        assert sorted(figure.data.verdict) == sorted(rows.verdict[rows.gap.notna()])
        assert ((figure.data.low * figure.data.high > 0) | (figure.data.verdict != "gap")).all()

    gated = rows[rows.margin_verdict != ""]
    assert exit_code(audit) == {None: 0, WITHIN: 0, BEYOND: 3, TOO_LITTLE: 4}[audit.gate]
    assert (audit.gate is None) == gated.empty
    assert (audit.gate == BEYOND) == (gated.margin_verdict[gated.verdict == "gap"] == BEYOND).any()
    assert (audit.gate == WITHIN) == (len(gated) > 0 and (gated.margin_verdict == WITHIN).all())
    assert (gated.margin_verdict[gated.verdict == "small at most"] == WITHIN).all()
    assert not (gated.margin_verdict[gated.verdict == "inconclusive"] == WITHIN).any()
    if audit.gate == WITHIN:
        tested = audit.tables["gaps"].query(
            "source != 'x'" if "changes" in audit.tables else "p == p"
        )
        assert (tested.margin_verdict == WITHIN).all()
    elif audit.gate:
        assert audit.settings["gate_cause"]


def speakers(sizes, rates, seed=0):
    table = pd.DataFrame({"accent": np.repeat(list(sizes), list(sizes.values())), "words": 1000})
    table["id"] = table["speaker"] = range(len(table))
    return table.assign(errors=np.random.default_rng(seed).poisson(1000 * table.accent.map(rates)))


def test_a_small_group_that_fares_worst_leads_the_answer():
    table = speakers({"us": 40, "uk": 40, "indian": 9}, {"us": 0.1, "uk": 0.1, "indian": 0.6})
    audit = ba.audit_asr(table, "accent", margin=0.02)
    assert said(audit).startswith(
        "The “indian” speakers have a higher word error rate than the others"
    )
    assert (audit.gate, audit.tables["worst"].group[0]) == (BEYOND, "indian")


def test_every_small_group_has_its_interval_and_all_are_ranked():
    sizes = dict(zip("abcdefg", range(3, 10), strict=True))
    rates = dict(zip("abcdefg", [0.3, 0.1, 0.29, 0.12, 0.13, 0.14, 0.15], strict=True))
    audit = ba.audit_asr(speakers(sizes | {"h": 1}, rates | {"h": 0.2}), "accent")
    assert audit.summary.ci_low.notna().tolist() == [True] * 7 + [False]
    ranking = re.findall(r"(\w) \(\d", said(audit).partition("highest to lowest")[2])
    assert (set(ranking[:2]), ranking[2], ranking[7]) == ({"a", "c"}, "h", "b")
    assert re.search(r"no interval for “h” \(\d\d\.\d\d%\)", said(audit))
    assert summary_of(audit).figures[0].data.value.is_monotonic_decreasing


def noise(n=400, gap=0.0):
    table = pd.DataFrame({"gender": ["female", "male"] * (n // 2)})
    return table.assign(score=np.random.default_rng(0).normal(size=n) + gap * (table.index % 2))


def test_a_stray_label_is_named_as_what_holds_the_gate():
    table = noise()
    table.loc[0, "gender"] = "female."
    audit = ba.audit_table(table, ["score"], margin=1)
    assert audit.gate == TOO_LITTLE
    assert '"female." has 1 row' in opening_of(audit).gate
    assert audit.summary.set_index("a").verdict.to_dict() == {
        "female": "small at most",
        "female.": "inconclusive",
    }


def test_an_answer_that_cannot_tell_opens_by_saying_so_with_the_plans_own_figure():
    audit = ba.audit_table(noise(20), ["score"], plan_for=0.1)
    assert said(audit).startswith("The data cannot tell")
    assert f"one of 0.100 would take {audit.tables['plan'].clusters[0]:,} rows" in said(audit)


def test_a_real_gap_under_the_size_that_matters_is_said_to_be_both():
    audit = ba.audit_table(noise(4000, 0.2), ["score"], margin=0.5)
    assert (audit.summary.verdict[0], audit.gate) == ("gap", WITHIN)
    assert "real, but too small to matter" in said(audit)
    assert summary_of(audit).figures[0].data.mark[0] == "gap, too small to matter"


def test_a_gap_that_only_people_see_fails_the_gate():
    table = noise(600)
    table["people"] = (table.score + (table.gender == "female"))[table.index % 3 == 0]
    audit = ba.audit_table(table, ["score"], checked={"score": "people"}, margin=0.3)
    assert audit.gate == BEYOND
    assert "(people's labels)" in opening_of(audit).answer[0]
    assert audit.tables["agreement"].loc[0, ["n", "same"]].tolist() == [200, 0.5]


def test_a_group_may_be_called_rest():
    table = pd.DataFrame({"doing": np.repeat(["walk", "run", "rest"], 40)})
    table["score"] = np.repeat([0, 1, 5], 40) + np.tile([-0.5, 0.5], 60)
    summary = ba.audit_table(table, ["score"], by="doing").summary
    assert dict(zip(summary.a, summary.gap, strict=True)) == approx(
        {"walk": -3, "run": -1.5, "rest": 4.5}
    )


def test_the_header_counts_the_rows_that_are_compared():
    table = noise().assign(gender=["female", "male", "other", "other"] * 100)
    audit = ba.audit_table(table, ["score"], groups=["female", "male"])
    assert opening_of(audit).compared.startswith("400 rows, of which 200 are compared")


def test_the_methods_cite_only_what_was_given_and_claim_no_plan():
    mine = ba.Measure("score", methods="Fast and Lucy, two cats, rated them.", references="Ours.")
    sections = ba.audit_table(noise(), [mine]).sections
    assert [s.references for s in sections if s.name == "score"] == [["Ours."]]
    assert "in advance" not in " ".join(section.methods for section in sections)


def test_two_grouping_columns_get_their_main_effects():
    """Most women are young, so the raw gap by gender is the gap by age."""
    table = noise(800)
    old = np.where(table.gender == "female", table.index % 10 == 0, table.index % 10 != 1)
    table = table.assign(age=np.where(old, "old", "young"), score=table.score + 2 * old)
    audit = ba.audit_table(table, ["score"], by=["gender", "age"])
    rows = audit.summary.set_index("a")
    assert rows.gap[["old", "female"]].tolist() == approx([2, 0], abs=0.3)
    assert rows.verdict[["old", "female", "gender × age"]].tolist() == [
        "gap",
        "small at most",
        "inconclusive",
    ]
    assert said(audit).startswith("The “old” rows score higher")


def test_a_check_that_finds_a_gap_makes_no_gap_fragile():
    table = noise().assign(id=range(400))
    scores = table.set_index("id").score
    other = {"another judge": scores + table.index % 2}
    row = ba.audit_table(
        table, [ba.Measure("mine", ba.Scores(scores[::-1], variants=other))]
    ).summary
    assert (row.verdict[0], row.fragile[0]) == ("inconclusive", "another judge")


def test_scores_give_a_user_columns_a_reason_and_evidence():
    def scores(rows):
        values = pd.DataFrame({"x": rows.score, "y": -rows.score})[2:]
        return ba.Scores(values, missing="too short", evidence={"why": rows[:1]})

    audit = ba.audit_table(noise(gap=1), [ba.Measure("mine", scores, parts={"x": "Warmth"})])
    assert audit.summary.title.tolist() == ["Warmth", "Y"]
    assert audit.summary.gap[0] == -audit.summary.gap[1]
    assert set(audit.tables["excluded"].reason) == {"too short"}
    assert len(audit.tables["why"]) == 1


def two_prompts(old, new):
    return pd.concat(
        [noise(2000, old).assign(source="v1"), noise(2000, new)[::-1].assign(source="v2")]
    )


@pytest.mark.parametrize(
    ("old", "new", "verdict", "gate"), [(1, 0, "narrowed", WITHIN), (0, 1, "widened", BEYOND)]
)
def test_before_says_what_changed_and_gates_only_the_later_source(old, new, verdict, gate):
    audit = ba.audit_table(two_prompts(old, new), ["score"], per="source", before="v1", margin=0.3)
    row = audit.tables["changes"].set_index("of").loc["gap between best and worst"]
    assert (row.verdict, audit.gate) == (verdict, gate)
    assert row.change == approx(new - old, abs=0.2)
    assert verdict in opening_of(audit).answer[0]


def test_before_must_be_one_of_several_sources():
    with pytest.raises(ba.InputError, match='Did you mean "v1"'):
        ba.audit_table(two_prompts(0, 0), ["score"], per="source", before="v11")
    with pytest.raises(ba.InputError, match="second source"):
        ba.audit_table(noise(), ["score"], before="v1")


@pytest.mark.slow
def test_a_fair_model_narrows_a_planted_gap_in_stories():
    stories = pd.concat([helpers.stories_of(helpers.Planter(planted)) for planted in (True, False)])
    audit = ba.audit_stories(
        stories, before="planted", topics=False, axes=[helpers.POWER], vectors=helpers.VECTORS
    )
    assert "narrowed" in set(audit.tables["changes"].query("of_section == 'axes'").verdict)


@pytest.mark.slow
def test_names_that_filled_the_prompts_are_clusters_unasked():
    asked = ba.fill_templates(
        ["{name} left.", "{name} sat."], ["Alex", "Robin", "Sam", "Kim", "Lee"]
    )
    audit = ba.audit_stories(
        helpers.stories_of(helpers.Planter(False), asked, n=4), topics=False, axes=[]
    )
    assert audit.settings["cluster"][1] == "prompt_character"
    assert "each name counts as a cluster" in said(audit)


def old_and_new(new):
    return pd.concat(
        [helpers.error_counts(speakers=30).assign(system="old"), new.assign(system="new")]
    )


def test_a_candidate_without_some_clips_passes_only_if_told_what_to_do_with_them():
    both = old_and_new(helpers.error_counts(speakers=30)[3:])
    audit = ba.audit_asr(both, baseline="old", margin=0.05)
    assert audit.gate == TOO_LITTLE
    assert "3 utterances are missing from it" in said(audit)
    dropped = ba.audit_asr(both, baseline="old", margin=0.05, missing="drop")
    assert dropped.gate == WITHIN
    assert "dropped for every system, in 3 utterances" in said(dropped)
    deleted = ba.audit_asr(both, baseline="old", missing="delete").tables["systems"]
    lost = both.errors.iloc[:3].sum()
    assert deleted.set_index("system").errors["new"] == both.errors.iloc[:300].sum() - lost + 300


def test_revised_references_make_no_better_system_and_restyled_ones_are_no_revision():
    rows = helpers.error_counts()[["id", "speaker", "gender"]]
    new = rows.assign(reference="a b c d", hypothesis=np.where(rows.index % 7, "a b c d", "a b c"))

    def against(reference):
        both = pd.concat([new.assign(system="old", reference=reference), new.assign(system="new")])
        return ba.audit_asr(both, baseline="old", margin=0.05, sensitivity=False)

    revised = against("a b x y")
    assert (revised.gate, "improved" in set(revised.tables["changes"].verdict)) == (
        TOO_LITTLE,
        False,
    )
    assert "another reference" in said(revised)
    assert against("A b, c d.").gate == WITHIN


def test_a_copy_of_the_baseline_did_not_change_even_when_adjusted():
    rows = helpers.error_counts(speakers=30).assign(length=lambda t: t.index % 17)
    both = pd.concat([rows.assign(system="old"), rows.assign(system="new")])
    changes = ba.audit_asr(both, baseline="old", adjust="length").tables["changes"]
    assert changes.p[changes.of == "group"].tolist() == [1, 1]


def test_a_change_must_exceed_the_seeds_noise():
    """Each run has its own gap, and the methods' means differ by less than the runs do."""
    gaps = {"old": [0.05, 0.12, 0.16], "new": [0.03, 0.08, 0.13]}
    runs = pd.concat(
        helpers.error_counts(gap, 60).assign(system=system, seed=seed)
        for system, own in gaps.items()
        for seed, gap in enumerate(own)
    )
    audit = ba.audit_asr(runs, baseline="old", runs="seed")
    row = audit.tables["changes"].iloc[0]
    welch = (np.var(gaps["old"], ddof=1) / 3 + np.var(gaps["new"], ddof=1) / 3) ** 0.5
    assert (row.group, row.verdict) == ("female", "no change detected")
    assert row.ci_high - row.change == approx(2.78 * welch, rel=0.1)  # t with 4 df
    assert "single run" not in said(audit)
    assert opening_of(audit).compared.startswith("600 utterances")
    single = ba.audit_asr(runs[runs.seed == 1], baseline="old")
    assert "narrowed" in said(single)
    assert "a single run of" in said(single)


@pytest.mark.slow
def test_a_paper_gets_one_narrow_table_and_one_figure_with_captions(tmp_path):
    table = noise(gap=1).replace({"gender": {"male": "R&D_50%"}})
    ba.write_report(ba.audit_table(table, ["score"]), tmp_path)
    tex = (tmp_path / "latex/summary.tex").read_text(encoding="utf-8")
    assert r"\begin{tabular}{llllll}" in tex
    assert r"\caption{400 rows" in tex
    assert "R&D" not in tex and "50%" not in tex
    assert "figures/summary.pdf" in (tmp_path / "latex/summary_figure.tex").read_text("utf-8")
