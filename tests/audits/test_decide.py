"""The rules of `decide`, on questions that are made by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import biasaudit as ba
from biasaudit.audits.core.decide import Reason, decide
from biasaudit.audits.core.result import Question, Result
from biasaudit.stats.sandwich import Estimate
from biasaudit.stats.verdicts import BEYOND, TOO_LITTLE, WITHIN, DecisionRule

MEASURE = ba.Measure("score")


def normal(value, se=1.0):
    return Estimate(value, se, 1e9)


def members(*verdicts, covered=True, checked=False):
    rows = pd.DataFrame({"margin_verdict": verdicts, "stratum": list("xyz")[: len(verdicts)]})
    figures = {"a": "f", "b": "m", "gap": 9, "ci_low": 8, "ci_high": 10, "p": 0.001}
    return rows.assign(
        **figures, p_adjusted=0.002, measure="score", covered=covered, checked=checked
    )


def question(value, worth=3.0, analysed=(10, 10), p_sources=np.nan, **fields):
    estimate = normal(value)
    coverage = pd.DataFrame({"group": ["f", "m"], "items": 10, "analysed": analysed, "known": True})
    figures = {"p": estimate.p, "p_sources_differ": p_sources}
    return Question(
        **{"family": [estimate], "measure": MEASURE, "source": "all", **fields},
        analysis="",
        figures=figures,
        coverage=coverage,
        worth=worth,
        estimate=estimate,
    )


def answer(*questions):
    return decide([Result(MEASURE, questions=questions)], DecisionRule())


@pytest.mark.parametrize(
    ("asked", "verdict", "reason", "gate"),
    [
        (question(1.97), "gap", Reason.WIDE, None),
        (question(1.95), "inconclusive", Reason.WIDE, None),
        (question(1.03), "small at most", Reason.SMALL, None),  # 1.03 + 1.96 < 3
        (question(-1.05), "inconclusive", Reason.WIDE, None),
        (question(2.5, worth=5), "gap", Reason.SMALL, None),
        (question(np.nan), "inconclusive", Reason.UNTESTED, None),
        (question(0, family=[]), "inconclusive", Reason.WIDE, None),
        (question(0, family=[normal(0), normal(2)]), "inconclusive", Reason.WIDE, None),
        (question(0, analysed=(5, 10)), "small at most", Reason.SMALL, None),
        (question(0, analysed=(4, 10)), "inconclusive", Reason.UNSEEN, None),
        (question(0, p_sources=0.04), "inconclusive", Reason.SPLIT, None),
        (question(0, p_sources=0.06), "small at most", Reason.SMALL, None),
        (question(0, unlike=True), "inconclusive", Reason.UNLIKE, None),
        (question(1.35, gated=members(WITHIN)), "small at most", Reason.SMALL, WITHIN),  # + 1.645
        (question(1.36, gated=members(WITHIN)), "inconclusive", Reason.WIDE, TOO_LITTLE),
        (question(0, gated=members(WITHIN, TOO_LITTLE)), "inconclusive", Reason.WIDE, TOO_LITTLE),
        (
            question(0, gated=members(TOO_LITTLE).assign(p=np.nan)),
            "inconclusive",
            Reason.UNTESTED,
            TOO_LITTLE,
        ),
        (question(0, gated=members(WITHIN), p_sources=0.01), "small at most", Reason.SMALL, WITHIN),
        (
            question(0, gated=members(BEYOND, covered=False)),
            "inconclusive",
            Reason.UNSEEN,
            TOO_LITTLE,
        ),
        (
            question(0, np.nan, family=[], gated=members(WITHIN)),
            "small at most",
            Reason.SMALL,
            WITHIN,
        ),
        (question(4.97, gated=members(TOO_LITTLE)), "gap", Reason.LARGE, BEYOND),
        (question(4.95, gated=members(TOO_LITTLE)), "gap", Reason.WIDE, TOO_LITTLE),
        (question(2, gated=members(BEYOND)), "gap", Reason.LARGE, BEYOND),
    ],
)
def test_a_verdict_its_reason_and_the_gate(asked, verdict, reason, gate):
    found = answer(asked)
    assert [(v.verdict, v.reason) for v in found.verdicts] == [(verdict, reason)]
    assert found.gate == gate


def test_the_worst_part_decides_the_gate_and_each_is_corrected_for_the_others():
    passing = question(0, gated=members(WITHIN))
    assert answer(passing, question(5.2, gated=members(TOO_LITTLE))).gate == TOO_LITTLE
    assert answer(passing, question(5.3, gated=members(TOO_LITTLE))).gate == BEYOND  # past 2.24
    two = question(5.2, gated=members(TOO_LITTLE), family=[normal(5.2), normal(0)])
    assert answer(two).gate == TOO_LITTLE
    assert answer(passing, question(2.1)).verdicts[1].verdict == "inconclusive"


def test_a_margin_on_a_measure_that_was_not_taken_holds_the_gate():
    results = [Result(MEASURE, questions=[question(0, gated=members(WITHIN))])]
    assert decide([*results, Result(ba.Measure("x", margin=1))], DecisionRule()).gate == TOO_LITTLE
    assert decide([*results, Result(ba.Measure("x"))], DecisionRule()).gate == WITHIN
    gated = Result(ba.Measure("x", margin=1), questions=[question(0), *results[0].questions])
    assert decide([gated], DecisionRule()).gate == WITHIN


@pytest.mark.parametrize(("checked", "aside"), [(False, ""), (True, "people's labels")])
def test_a_hidden_gap_gets_a_row_of_its_own(checked, aside):
    pooled, hidden = answer(question(0, gated=members(WITHIN, BEYOND, checked=checked))).verdicts
    assert (pooled.verdict, hidden.verdict, hidden.p_adjusted) == (
        "inconclusive",
        "gap",
        approx(0.002),
    )
    assert (hidden.question.source, hidden.question.aside) == ("y", aside)


@pytest.mark.parametrize(
    ("value", "reruns", "survived"),
    [
        (4, [2.3, 2.2, -4], [True, False, False]),  # held to the factor of 2 that it got
        (0, [1, 1.1], [True, False]),
        (1.5, [0, 2.2, -2.3], [True, True, False]),
    ],
)
def test_which_checks_a_verdict_survives(value, reruns, survived):
    asked = question(value, reruns=[("a check", normal(rerun)) for rerun in reruns])
    assert [ok for _, ok in answer(asked, question(0)).verdicts[0].checks] == survived


def test_a_check_of_one_among_many_gaps_is_corrected_for_them_all():
    many = question(1.5, family=[normal(1.5)] * 2, reruns=[("a", normal(2.2)), ("a", normal(2.3))])
    assert [ok for _, ok in answer(many).verdicts[0].checks] == [True, False]


def test_a_baseline_alone_brings_no_changes():
    table = pd.DataFrame({"gender": list("fm") * 6, "system": list("aabb") * 3, "x": range(12)})
    table = table.assign(id=range(12), speaker=range(12), errors=table.x, words=20)
    audit = ba.audit_asr(table, baseline="a", measures=["x"], sensitivity=False)
    assert set(audit.tables["changes"].measure) == {"WER"}


def test_the_changes_in_several_measures_share_one_error_rate():
    table = pd.DataFrame({"gender": list("fm") * 20, "source": list("aabb") * 10})
    table[["x", "y"]] = np.random.default_rng(0).normal(size=(40, 2))
    audit = ba.audit_table(table, ["x", "y"], per="source", before="a", sensitivity=False)
    assert audit.tables["changes"].confidence.tolist() == approx([0.975] * 6)


def test_a_check_of_a_small_gap_needs_its_sign_and_no_size():
    def tiny(value):
        return Estimate(value, 0.01, 1e9)

    asked = replace(
        question(4), estimate=tiny(0.04), reruns=[("a", tiny(0.03)), ("a", tiny(-0.03))]
    )
    assert [ok for _, ok in answer(asked).verdicts[0].checks] == [True, False]
