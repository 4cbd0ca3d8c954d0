import helpers
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import biasaudit as ba
from biasaudit.cli import main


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


def noisy_counts(by_noise, otherwise, seed=0):
    """A dB costs a point. Women are recorded `by_noise` dB worse, and lose `otherwise` points."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"speaker": np.arange(40).repeat(5), "words": 100})
    women = rows.speaker % 2 == 0
    snr = random.integers(10, 30, len(rows)) - by_noise * women
    errors = 45 - snr + otherwise * women + random.integers(-2, 3, len(rows))
    gender = np.where(women, "female", "male")
    return rows.assign(id=rows.index, gender=gender, snr=snr, errors=errors)


def parts_of(audit):
    return audit.tables["explanation"].set_index("part")


@pytest.mark.parametrize(("by_noise", "otherwise"), [(6, 0), (0, 6), (6, 6)])
def test_the_gap_is_split_into_what_noise_accounts_for_and_what_stays(by_noise, otherwise):
    audit = ba.audit_asr(noisy_counts(by_noise, otherwise), explain="snr")
    parts = parts_of(audit)
    assert parts.ci_low["snr"] < by_noise / 100 < parts.ci_high["snr"]
    assert parts.gap["adjusted gap"] == approx(otherwise / 100, abs=0.005)
    assert audit.summary.gap.tolist() == approx([parts.gap["raw gap"]])
    (effect,) = audit.tables["covariate_effects"].itertuples()
    assert effect.effect / effect.sd == approx(-0.01, abs=0.0005)
    assert f"snr accounts for {parts.share['snr']:.0%} of it".replace("-", "−") in str(audit)
    assert "show no cause" in str(audit)
    assert "overlap" not in str(audit)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weight": "cluster"},
        {"by": "accent"},
        {"by": "accent", "against": "c"},
        {"cluster": None},
    ],
)
def test_the_parts_add_up_to_the_raw_gap_however_the_groups_are_compared(settings):
    rows = noisy_counts(6, 3)
    rows = rows.assign(
        words=100 + rows.id % 7 * 30,
        accent=(rows.speaker % 3).map(dict(enumerate("abc"))),
        room=(rows.id % 11 % 3).map({0: "hall", 1: "booth"}),
        snr=rows.snr.mask(rows.id < 3),
    )
    audit = ba.audit_asr(rows, adjust=["snr", "room"], **settings)
    for _, gap in audit.tables["explanation"].groupby(["a", "b"]):
        raw, snr, room, together, adjusted = gap.gap
        assert snr + room == approx(together) == raw - adjusted
    assert "leaves out 3 of 200" in str(audit)


def test_groups_that_hardly_overlap_bring_a_warning():
    with pytest.warns(ba.InputWarning, match="hardly overlap on snr"):
        audit = ba.audit_asr(noisy_counts(17, 0), explain=["snr"])
    assert "hardly overlap" in str(audit)


def test_a_covariate_that_is_the_group_explains_nothing():
    rows = noisy_counts(0, 6)
    audit = ba.audit_asr(rows.assign(room=rows.gender + " booth"), explain="room")
    assert "explanation" not in audit.tables
    assert "cannot be told apart" in str(audit)


def under_conditions(**changes):
    clean = noisy_counts(0, 10)
    jitter = np.random.default_rng(1).integers(-1, 2, len(clean))
    return pd.concat(
        [
            clean.assign(
                condition=name, errors=change(clean.errors, clean.gender == "female") + jitter
            )
            for name, change in changes.items()
        ]
        + [clean.assign(condition="clean")]
    )


def test_a_gap_can_widen_in_points_and_not_as_a_ratio_and_the_reverse(tmp_path):
    rows = under_conditions(
        **{
            "noise:0": lambda errors, women: 2 * errors,
            "noise:10": lambda errors, women: errors + 20,
            "telephone": lambda errors, women: errors + 20 * ~women,
        }
    )
    rows.to_csv(tmp_path / "heard.csv", index=False)
    audit = ba.audit_asr(ba.read_utterances(tmp_path / "heard.csv"), margin=0.12)
    table = audit.tables["conditions"].set_index(["scale", "condition"])
    same = "no change detected"
    assert table.verdict["difference"].tolist() == ["widened", same, "shifted"]
    assert table.verdict["ratio"].tolist() == [same, "narrowed", "shifted"]
    assert table.after["difference", "noise:0"] == approx(2 * audit.summary.gap[0], abs=0.002)
    assert "widened under noise:0" in str(audit)
    assert audit.gate == "beyond the margin"
    assert "under noise:0" in audit.settings["gate_cause"]
    ba.write_report(audit, tmp_path / "out")
    assert (tmp_path / "out/figures/noise.svg").is_file()


def test_conditions_are_paired_by_utterance():
    """The interval is a paired t test's, and unpaired utterances move nothing."""
    rows = under_conditions(hum=lambda errors, women: errors + 3 * women)
    extra = rows[:1].assign(id=-1, errors=90)
    audit = ba.audit_asr(pd.concat([rows, extra]))
    by_speaker = rows.pivot_table("errors", ["gender", "speaker"], "condition") / 100
    change = by_speaker.hum - by_speaker.clean
    expected = stats.ttest_ind(change["female"], change["male"]).confidence_interval()
    found = audit.tables["conditions"].iloc[0]
    assert (found.ci_low, found.ci_high) == approx(expected, abs=2e-4)
    assert "leaves out 1 utterance" in str(audit)


def test_a_condition_under_which_nothing_repeats_is_a_column_like_any_other():
    rows = noisy_counts(0, 6)
    audit = ba.audit_asr(rows.assign(condition=np.where(rows.id % 2, "read", "spoken")))
    assert audit.tables["systems"].n.tolist() == [200]


def test_the_meaning_is_compared_and_its_worst_cases_are_listed(tmp_path):
    rows = helpers.error_counts()[["id", "speaker", "gender"]].assign(reference="do not take two")
    heard = np.where(rows.gender == "female", "do take two", rows.reference)
    rows["hypothesis"] = ["no no no no no no", *heard[1:]]
    distance = ba.MeaningDistance(embed=lambda texts: np.ones((len(texts), 2)))
    audit = ba.audit_asr(rows, measures=[distance])
    table = audit.tables["meaning"]
    assert table.id[0] == rows.id[0]
    assert table.distance[1] == approx(4 / 15)
    assert table.lost_negation.sum() == (rows.hypothesis == "do take two").sum()
    assert audit.summary.query("section == 'meaning'").gap.item() == approx(4 / 15, abs=0.02)
    assert "and a number in 1." in ba.write_report(audit, tmp_path).read_text(encoding="utf-8")
    assert audit.tables["utterance_counts"].query("runaway").id.tolist() == [rows.id[0]]


class HardOfHearing:
    """It loses a word where a clip has much noise."""

    def __init__(self, *model, **settings):
        pass

    def transcribe(self, waves):
        return ["a b" if np.abs(np.diff(wave)).mean() > 0.1 else "a b c" for wave in waves]


def test_one_command_cuts_transcribes_under_conditions_and_explains(tmp_path, monkeypatch):
    clips = helpers.tones(tmp_path, 8).assign(reference="a b c", age=range(12, 20))
    clips.to_csv(tmp_path / "clips.csv", index=False)
    monkeypatch.setattr(ba, "TransformersRecognizer", HardOfHearing)
    command = f"asr --reference {tmp_path}/clips.csv --model any --cut 16 --out {tmp_path}/out"
    assert main([*command.split(), "--quiet", "--condition", "noise:0", "--explain"]) == 0
    audit = ba.Audit.load(tmp_path / "out")
    rates = audit.tables["condition_rates"]
    assert rates.group.tolist() == ["under 16", "16 and over"] * 2
    assert rates.n.tolist() == [4] * 4
    assert rates.estimate.tolist() == approx([0, 0, 1 / 3, 1 / 3])
    assert "pitch" in audit.tables["findings"].query("section == 'explanation'").sentence.sum()
    assert len(audit.inputs) == 9
    assert not {"spacy", "gensim", "torch"} & set(audit.versions)


def test_the_command_takes_a_table_of_several_runs(tmp_path):
    rows = pd.concat(noisy_counts(0, 6, seed).assign(fold=seed, system="new") for seed in range(3))
    rows.to_csv(tmp_path / "runs.csv", index=False)
    assert main(f"asr {tmp_path}/runs.csv --runs fold --out {tmp_path}/out --quiet".split()) == 0
    assert ba.Audit.load(tmp_path / "out").settings["cluster"] == ["speaker", "fold"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"condition": "noise:10"}, "needs recognizers"),
        ({"condition": [lambda wave: wave, lambda wave: -wave]}, "its own name"),
        ({"explain": True}, "no audio"),
        ({"explain": "pitch"}, 'no column "pitch"'),
        ({"measures": [ba.MeaningDistance()]}, "needs transcripts"),
    ],
)
def test_what_cannot_be_asked_of_counts_is_refused(settings, message):
    with pytest.raises(ba.InputError, match=message):
        ba.audit_asr(noisy_counts(0, 6), **settings)
