"""Gelbach's decomposition, against regressions that statsmodels fits one at a time."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats

from biasaudit.stats.explanation import Explanation


def table(seed=0, speakers=12, gap=0.3):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"speaker": np.arange(speakers).repeat(6)})
    rows["group"] = rows.speaker % 2
    rows["snr"] = random.normal(20 + 4 * rows.group, 4)
    rows["room"] = random.choice(list("abc"), len(rows))
    rows["words"] = random.integers(5, 20, len(rows)).astype(float)
    level = 0.9 - gap * rows.group - 0.01 * rows.snr + 0.1 * (rows.room == "c")
    return rows.assign(wer=random.normal(level, 0.05))


def explained(rows, covariates=("snr", "room")):
    return Explanation(
        (rows.wer * rows.words).to_numpy(),
        rows.words.to_numpy(),
        rows.group.to_numpy(),
        rows[["speaker"]],
        rows[list(covariates)],
    )


def by_statsmodels(rows):
    """The raw gap, the slope on snr, and the parts of snr, room and both."""

    def fit(formula):
        return smf.wls(formula, rows, weights=rows.words).fit().params

    raw = -fit("wer ~ group").group
    full = fit("wer ~ group + snr + room")
    of_snr = -fit("snr ~ group").group * full.snr
    return np.array([raw, full.snr, of_snr, raw + full.group - of_snr, raw + full.group])


@pytest.fixture(scope="module")
def jackknifed():
    rows = table()
    whole = by_statsmodels(rows)
    refits = np.array([by_statsmodels(rows[rows.speaker != s]) for s in range(12)])
    return explained(rows), whole, (refits - whole) * np.sqrt(11 / 12) * stats.t.ppf(0.975, 10)


def test_parts_and_effects_with_their_intervals(jackknifed):
    found, whole, errors = jackknifed
    half = np.linalg.norm(errors, axis=0)
    assert found.parts().accounts_for.tolist() == approx(whole[2:])
    assert found.parts().ci_high.tolist() == approx((whole + half)[2:])
    effects = found.effects()
    assert effects.label.tolist() == ["", "b", "c"]
    per_unit = effects.loc[0, ["effect", "ci_low"]] / table().snr.std(ddof=0)
    assert per_unit.tolist() == approx([whole[1], whole[1] - half[1]])


def test_a_shares_bounds_are_the_shares_that_a_t_test_just_rejects(jackknifed):
    found, whole, errors = jackknifed
    row = found.parts().iloc[0]
    assert row.share == approx(whole[2] / whole[0])
    assert row.share_low < row.share < row.share_high
    for bound in (row.share_low, row.share_high):
        contrast = np.array([-bound, 0, 1, 0, 0])
        assert abs(whole @ contrast) == approx(np.linalg.norm(errors @ contrast))


def test_a_gap_that_could_be_zero_has_no_shares():
    parts = explained(table(gap=-0.04)).parts()
    assert parts.share.isna().all()
    assert parts.ci_low.notna().all()


def test_overlap_is_the_share_of_rows_that_could_be_matched():
    rows = table()
    place = rows.groupby("group").cumcount()  # 0 to 35 in each group
    rows = rows.assign(snr=place + 27 * rows.group, room=np.where(place < 9 * rows.group, "a", "b"))
    assert explained(rows).parts().overlap[:2].tolist() == approx([0.25, 0.75])


def test_a_constant_accounts_for_nothing():
    found = explained(table().assign(rate=0.1), ["snr", "rate"])
    assert found.parts().accounts_for[1] == 0
    assert found.effects().covariate.tolist() == ["snr"]


def test_a_labels_effect_is_its_coefficient():
    rows = table()
    fit = smf.wls("wer ~ group + snr + room", rows, weights=rows.words).fit().params
    assert explained(rows).effects().effect[1:].tolist() == approx(fit.filter(like="room").tolist())


def test_unequal_groups_have_welchs_degrees_of_freedom():
    rows = table(speakers=16)
    rows = rows[(rows.group == 0) | (rows.speaker < 6)]  # eight speakers and three
    welch = stats.ttest_ind(np.arange(8) / np.std(range(8), ddof=1), np.arange(3), equal_var=False)
    assert explained(rows)._jackknife[2] == approx(welch.df)
