"""A candidate recogniser against a baseline, and why a group fares worse."""

import helpers
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import biasaudit as ba
from biasaudit.cli import main
from biasaudit.stats.changes import Changes
from biasaudit.stats.comparison import samples_of


def systems(seed=0, speakers=40, **rates):
    """Each system's true rate for each group. A speaker is as hard for all of them."""
    rng, groups = np.random.default_rng(seed), len(next(iter(rates.values())))
    group, hardness = (
        np.arange(groups * speakers) % groups,
        rng.gamma(400, 1 / 400, groups * speakers),
    )
    rows = pd.DataFrame({"speaker": range(len(group)), "gender": np.array(list("fmxyz"))[group]})
    rows = rows.assign(id=rows.speaker, words=2000)
    return pd.concat(
        rows.assign(system=name, errors=rng.poisson(2000 * hardness * np.array(own)[group]))
        for name, own in rates.items()
    )


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        ((0.15, 0.10), (0.08, 0.08), 0, ["improved for f", "narrowed"]),
        ((0.055, 0.05), (0.30, 0.30), 3, ["got worse for"]),
        ((0.10, 0.10), (0.10, 0.06), 3, ["improved for m", "widened"]),
        ((0.10, 0.10), (0.11, 0.11), 4, ["got worse for"]),
    ],
)
@pytest.mark.slow
def test_only_the_candidate_is_gated(tmp_path, capsys, old, new, code, said):
    systems(old=old, new=new).to_csv(tmp_path / "u.csv", index=False)
    assert (
        main(f"asr {tmp_path}/u.csv --baseline old --margin 0.01 --out {tmp_path}/o".split())
        == code
    )
    printed = capsys.readouterr().out
    assert all(words in printed for words in said)
    assert main(f"report {tmp_path}/o --out {tmp_path}/again".split()) == code


def test_a_candidate_that_is_the_fair_baseline_passes():
    old = systems(old=(0.1, 0.1))
    audit = ba.audit_asr(pd.concat([old, old.assign(system="new")]), baseline="old", margin=0.01)
    assert audit.gate == "within the margin"


def test_a_groups_change_is_a_paired_t_test():
    rows = systems(old=(0.15, 0.1), new=(0.12, 0.13))
    changes = ba.audit_asr(rows, baseline="old").tables["changes"].set_index("group")
    rates = rows.pivot(index=["gender", "speaker"], columns="system", values="errors") / 2000
    paired = stats.ttest_rel(rates.new["f"], rates.old["f"])
    assert changes.loc["f", ["ci_low", "ci_high"]].tolist() == approx(paired.confidence_interval())
    means = rates.groupby("gender").mean()
    assert changes.change["worst group"] == approx(means.new["m"] - means.old["f"])
    assert changes.change["gap between best and worst"] == approx(
        np.ptp(means.new) - np.ptp(means.old)
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((0.1, 0.1, 0.1), (0.1, 0.1, 0.1)),
        ((0.1, 0.1, 0.1), (0.13, 0.1, 0.08)),
        ((0.12, 0.1, 0.1), (0.1, 0.1, 0.11)),
    ],
)
@pytest.mark.slow
def test_the_worst_group_and_the_spread_have_intervals_that_cover_even_with_ties(old, new):
    covered = []
    for seed in range(100):
        rows = systems(seed, 12, a=old, b=new)
        found = ba.compare_groups(
            rows, "errors", denominator="words", by="gender", cluster="speaker", per="system"
        )
        changes = Changes(samples_of(found).parts[0].sample, 0.95)
        worst, spread = changes.of_highest([0, 1, 2]), changes.of_spread([0, 1, 2])
        covered.append(
            (
                worst.low < max(new) - max(old) < worst.high,
                spread.low < np.ptp(new) - np.ptp(old) < spread.high,
            )
        )
    assert np.mean(covered, axis=0).min() >= 0.92


def test_a_baseline_must_be_one_of_several_systems():
    with pytest.raises(ba.InputError, match='Did you mean "old"'):
        ba.audit_asr(systems(old=(0.1, 0.1), new=(0.1, 0.1)), baseline="olde")
    with pytest.raises(ba.InputError, match="another system"):
        ba.audit_asr(systems(old=(0.1, 0.1)), baseline="old")


SAID = "we think the three of them are on the way to the old north road"


def transcripts(mistake):
    """Everyone has a few words wrong at random, and then `mistake` changes the women's."""
    rng, rows = np.random.default_rng(0), []
    for speaker in np.arange(600) % 30:
        heard = " ".join(word if rng.random() > 0.03 else "oh" for word in SAID.split())
        heard = mistake(heard) if speaker % 2 and rng.random() < 0.4 else heard
        rows.append((speaker, ["male", "female"][speaker % 2], SAID, heard))
    table = pd.DataFrame(rows, columns=["speaker", "gender", "reference", "hypothesis"])
    return ba.audit_asr(table.assign(id=table.index), sensitivity=False)


def gaps(audit):
    return set(audit.tables["gaps"].query("verdict == 'gap' and gap > 0").measure) - {"WER"}


def test_a_planted_confusion_is_named_as_a_substitution():
    audit = transcripts(lambda heard: heard.replace("three", "tree"))
    found = audit.tables["confusions"].query("verdict == 'gap'")
    assert set(zip(found.group, found.word, found.heard_as, strict=True)) == {
        ("female", "three", "tree"),
        ("female", "three", "(any error)"),
    }
    assert found.said.tolist() == [300, 300]
    assert gaps(audit) == {"substitutions"}


@pytest.mark.parametrize(
    ("mistake", "expected"),
    [
        (lambda heard: heard.removesuffix(" north road"), {"deletions"}),
        (lambda heard: heard + " thank you" * 4, {"insertions", "runaway"}),
        (
            lambda heard: (
                heard + " please like and subscribe for more videos from this small channel"
            ),
            {"insertions", "runaway"},
        ),
        (lambda heard: heard + " thank you thank you", {"insertions"}),
    ],
)
def test_the_kind_of_error_and_runaway_output_are_told_apart(mistake, expected):
    assert gaps(transcripts(mistake)) == expected


def test_a_gap_that_reverses_is_said_to():
    old, new = helpers.error_counts(0.05), helpers.error_counts(0.05, seed=1)
    new["errors"] = new.errors.to_numpy()[::-1]  # the men get the women's errors
    both = pd.concat([old.assign(system="old"), new.assign(system="new")])
    audit = ba.audit_asr(both, baseline="old", sensitivity=False)
    assert "now highest for male, and was highest for female" in str(audit)
