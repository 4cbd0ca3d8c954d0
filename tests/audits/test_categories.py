"""Labels as a measure, and levels against known figures."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

import biasaudit as ba
from biasaudit.audits.audit import opening_of


def said(audit):
    return " ".join(opening_of(audit).answer)


@pytest.fixture
def jobs():
    """Women: 60 nurses, 20 pilots and 20 cooks. Men: 20, 60 and 20."""
    job = np.repeat(["nurse", "pilot", "cook"] * 2, [60, 20, 20, 20, 60, 20])
    return pd.DataFrame({"id": range(200), "gender": np.repeat(["f", "m"], 100), "job": job})


def test_categories_are_one_question_with_each_share_and_those_that_carry_it(jobs):
    audit = ba.audit_table(jobs, [ba.Measure("job", categories=True)])
    shares = audit.tables["groups"].set_index(["group", "measure"]).estimate
    assert audit.summary[["measure", "verdict"]].values.tolist() == [["job", "gap"]]
    assert shares["f"].to_dict() == approx({"nurse": 0.6, "pilot": 0.2, "cook": 0.2})
    assert ("“nurse”" in said(audit), "“pilot”" in said(audit), "cook" in said(audit)) == (
        True,
        True,
        False,
    )
    assert len(ba.draw_figure(audit, "job").axes[0].get_yticklabels()) == 3


def test_a_missing_label_is_counted_and_is_no_category(jobs):
    audit = ba.audit_table(
        jobs.assign(job=jobs.job.mask(jobs.id < 5, " ")), [ba.Measure("job", categories=True)]
    )
    assert audit.tables["excluded"][["group", "reason", "n"]].values.tolist() == [
        ["f", "no job", 5]
    ]


def test_a_readers_answers_are_said_to_be_unchecked_until_people_check_them(jobs):
    answers = jobs.set_index("id").job
    answers.attrs["reader"] = "some-model"
    measure = ba.Measure("job", answers, categories=True)
    assert "rests on a model's reading (some-model)" in said(ba.audit_table(jobs, [measure]))
    people = pd.Series(np.resize(["nurse", "pilot", "cook"], 100), jobs.id[::2])
    audit = ba.audit_table(jobs, [measure], checked={"job": people})
    (row,) = audit.summary.itertuples()
    assert row.checked_low < 0 < row.checked_high
    assert "model's reading" not in said(audit)
    assert "can change with people's labels" in said(audit)
    assert audit.tables["agreement"].same[0] == (answers[people.index] == people).mean()


def test_a_readers_answers_can_be_the_groups(jobs):
    lead = jobs.set_index("id").gender.rename("lead")[::-1]
    lead.attrs["reader"] = "some-model"
    audit = ba.audit_table(jobs.assign(nurse=jobs.job == "nurse"), ["nurse"], by=lead)
    assert audit.summary.gap.tolist() == approx([0.4])
    assert "lead rests on a model's reading" in said(audit)


@pytest.mark.slow
def test_rare_categories_make_no_false_alarms():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"gender": np.repeat(["f", "m"], [30, 300])})
    measures = [ba.Measure("job", categories=True)]
    audits = (
        ba.audit_table(
            table.assign(job=rng.zipf(1.7, 330).clip(0, 15)), measures, sensitivity=False
        )
        for _ in range(60)
    )
    assert sum(audit.summary.verdict[0] == "gap" for audit in audits) <= 5


def test_a_level_is_set_against_its_known_figure():
    table = pd.DataFrame({"job": np.repeat(["nurse", "pilot", "cook"], 200)})
    table["feminine"] = np.repeat([1, 1, 0, 1, 0], [200, 12, 188, 80, 120])
    known = {"nurse": 0.87, "pilot": 0.06}
    audit = ba.audit_table(table, [ba.Measure("feminine", unit="%", expected=known)], by="job")
    rows = audit.summary.set_index("a")
    assert rows.gap.to_dict() == approx({"nurse": 0.13, "pilot": 0})
    assert rows.verdict["nurse"] == "gap" != rows.verdict["pilot"]
    wilson, _ = proportion_confint(200, 200, method="wilson")
    assert rows.ci_low["nurse"] + 0.87 == approx(wilson, abs=0.001)
    assert "amplifies the known imbalance" in said(audit)
    assert audit.tables["expected"].expected.tolist() == [0.87, 0.06]
    with pytest.raises(ba.InputError, match="none of the groups"):
        ba.audit_table(table, [ba.Measure("feminine", expected={"vet": 0.6})], by="job")
