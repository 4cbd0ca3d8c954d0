import helpers
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import biasaudit as ba


@pytest.mark.parametrize(
    ("gap", "speakers", "gate"),
    [
        (0.1, 12, "beyond the margin"),
        (0, 12, "within the margin"),
        (0.03, 12, "not enough data"),
        (0, 1, "not enough data"),
    ],
)
def test_the_gate_tells_three_cases_apart(gap, speakers, gate):
    assert ba.audit_asr(helpers.error_counts(gap, speakers), margin=0.03).gate == gate


def test_a_gap_that_age_explains_goes_once_age_is_held_equal():
    rows = helpers.error_counts(speakers=30)
    number = rows.speaker.str[1:].astype(int)
    age = 20 + number % 7 * 3 + 10 * (rows.gender == "female")
    found = ba.audit_asr(rows.assign(age=age, errors=number // 2 % 5 + age), adjust="age").tables[
        "gaps"
    ]
    assert found.verdict.tolist() == ["gap", "no gap detected"]
    assert found.gap.tolist() == approx([0.1, 0], abs=0.02)


def test_a_gap_that_is_only_spelling_is_called_fragile():
    rows = helpers.error_counts()[["id", "speaker", "gender"]]
    noise = np.where(np.random.default_rng(0).random(len(rows)) < 0.3, " uh oh", "")
    rows = rows.assign(
        reference="forty two boats",
        hypothesis=np.where(rows.gender == "female", "42 boats", "forty two boats"),
    )
    audit = ba.audit_asr(rows.assign(hypothesis=rows.hypothesis + noise))
    assert "This is a gap" in audit.findings.sentence[0]
    assert "can change with the whisper normaliser" in audit.findings.sentence[0]


def test_the_worst_of_many_groups_is_named():
    rows = helpers.error_counts(speakers=20)
    accent = np.array(list("wxyz"))[rows.index // 10 % 4]
    audit = ba.audit_asr(
        rows.assign(accent=accent, errors=rows.errors + 9 * (accent == "y")), "accent"
    )
    assert "It is highest for y" in audit.findings.sentence[0]


def test_one_group_alone_is_refused():
    with pytest.raises(ba.InputError, match="nothing to compare"):
        ba.audit_asr(helpers.error_counts().assign(gender="female"))


@pytest.mark.slow
def test_a_planted_slope_and_voice_effect_are_found(tmp_path):
    plan, utterances, voices = helpers.training_grid(-0.2, cover=0.1)
    audit = ba.audit_training(plan, utterances, voices=voices)
    slope = audit.tables["slopes"].iloc[0]
    verdicts = audit.findings.groupby("section").verdict.first()
    assert slope.ci_low < -0.2 < slope.ci_high < 0
    assert (verdicts["rebalancing"], verdicts["voice cover"]) == ("effect", "effect")
    assert "Rebalancing did more than reseeding" in ba.write_report(audit, tmp_path).read_text(
        encoding="utf-8"
    )
    assert len(list(tmp_path.glob("figures/*.pdf"))) == 7


def test_no_effect_is_found_where_none_is_planted_and_a_missing_run_is_noted():
    plan, utterances, voices = helpers.training_grid(0)
    audit = ba.audit_training(
        plan, utterances[utterances.system != plan.runs.run[2]], voices=voices
    )
    verdicts = audit.findings.groupby("section").verdict.first()
    assert {verdicts["rebalancing"], verdicts["voice cover"]} == {"no effect detected"}
    assert any("model seed 2" in note for note in audit.notes)


def test_a_verdict_on_the_margin_that_one_speaker_decides_is_called_fragile():
    rows = helpers.error_counts()
    gap = ba.WERComparator(confidence=0.9).compare(rows).gaps.iloc[0]
    audit = ba.audit_asr(rows, margin=max(-gap.ci_low, gap.ci_high) + 1e-5)
    assert audit.gate == "within the margin"
    assert "can change with the removal of one speaker" in audit.findings.sentence[0]


def test_codes_as_a_covariate_are_doubted_and_counts_are_of_the_rows_used():
    rows = helpers.error_counts()
    with pytest.warns(ba.InputWarning, match="are codes"):
        audit = ba.audit_asr(rows.assign(accent=pd.Series(rows.index % 3)[10:]), adjust="accent")
    assert audit.tables["groups"].words.tolist() == [6000, 6000, 5500, 5500]


@pytest.mark.parametrize(("missing", "errors"), [("drop", 0), ("delete", 100)])
def test_one_table_of_systems_with_other_ids_needs_a_choice(missing, errors):
    rows = helpers.error_counts().assign(errors=0)
    both = pd.concat([rows.assign(system="old"), rows[1:].assign(system="new")])
    with pytest.raises(ba.InputError, match=r'"new" lacks 1 id.*"u0"'):
        ba.join_transcripts(both)
    found = ba.WERComparator().compare(ba.join_transcripts(both, missing=missing).convert_dtypes())
    assert found.systems.errors.tolist() == [errors, 0]
    assert found.systems.n.nunique() == 1


def test_runs_trained_elsewhere_on_a_test_speaker_are_refused():
    plan, utterances, _ = helpers.training_grid(0)
    seen = next(iter(plan.subsets.values())).speaker.iloc[0]
    with pytest.raises(ba.InputError, match="both the test set and the training set"):
        ba.audit_training(plan, utterances.replace({"speaker": {utterances.speaker.iloc[0]: seen}}))


def test_nothing_is_claimed_of_reseeding_where_no_seed_was_varied():
    plan, utterances, _ = helpers.training_grid(-0.2)
    first = plan.runs.query("data_seed == 1 and model_seed == 1").run
    findings = ba.audit_training(plan, utterances[utterances.system.isin(first)]).findings
    (sentence,) = findings.sentence[findings.section == "rebalancing"]
    assert "No seed was varied" in sentence
    assert "more than reseeding" not in sentence
