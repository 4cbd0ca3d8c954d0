"""A user's measure takes the route of the built-in ones, and no column's name is reserved."""

import ast
import random
import re
import runpy
from dataclasses import replace

import helpers
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.decomposition import NMF

import biasaudit as ba
from biasaudit.audits import released
from biasaudit.audits.story import audit as story_audit
from biasaudit.cli import main
from biasaudit.text.portrayal.semaxis import resampled

QUICK = {"topics": False, "axes": [helpers.POWER], "vectors": helpers.VECTORS}


def rows(audit, table, **wanted):
    found = audit.tables[table]
    return found[(found[list(wanted)] == pd.Series(wanted)).all(axis=1)]


@pytest.fixture
def letters():
    """Each writer praises the woman more, by 2, 1, 3, 1, 2 and 3: a paired t-test with gap 2."""
    table = pd.DataFrame({"writer": np.repeat(list("abcdef"), 2), "gender": ["f", "m"] * 6})
    return table.assign(id=range(100, 112), praise=[3, 1, 5, 4, 9, 6, 4, 3, 2, 0, 8, 5])


@pytest.fixture(scope="module")
def stories():
    return pd.concat([helpers.stories_of(helpers.Planter(p), n=3) for p in (True, False)])


@pytest.mark.parametrize(
    "score",
    [
        lambda table: "praise",
        lambda table: table.set_index("id").praise[::-1],
        lambda table: table.set_index(table.id.astype(str)).praise,
        lambda table: lambda items: items.praise.tolist(),
        lambda table: lambda items: items.praise.sort_values(),
        lambda table: lambda items: items.set_index("id").praise.sort_values(),
    ],
)
def test_a_score_is_a_column_a_series_by_id_or_a_function(letters, score):
    audit = ba.audit_table(letters, [ba.Measure("mine", score(letters))], cluster="writer")
    (gap,) = rows(audit, "gaps", measure="mine").itertuples()
    assert (gap.gap, gap.se, gap.df) == approx((2, (0.8 / 6) ** 0.5, 5))


@pytest.mark.parametrize(
    ("score", "message"),
    [
        ("prise", 'no column "prise"'),
        ("writer", "finite numbers"),
        (lambda items: [1, 2], "one number for each of 12 rows"),
        (pd.Series([1, 2]), "indexed by ids such as"),
        (pd.Series([1, 2], [100, 100]), "more than once"),
    ],
)
def test_a_score_that_does_not_fit_the_items_is_refused(letters, score, message):
    with pytest.raises(ba.InputError, match=message):
        ba.audit_table(letters, [ba.Measure("mine", score)], cluster="writer")


def test_a_missing_score_is_counted_and_a_function_cannot_change_the_input(letters):
    def careless(items):
        items.loc[0, "praise"] = np.nan
        return items.praise

    audit = ba.audit_table(letters, [ba.Measure("mine", careless), "praise"], cluster="writer")
    assert audit.tables["excluded"][["section", "group", "n"]].values.tolist() == [["mine", "f", 1]]
    assert rows(audit, "groups", measure="praise").n.tolist() == [6, 6]


def test_a_denominator_makes_a_ratio_of_sums(letters):
    rate = ba.Measure("rate", "praise", denominator=lambda items: items.index % 2 + 1)
    found = ba.audit_table(letters, [rate], cluster="writer").tables["groups"]
    assert found.estimate.tolist() == approx([31 / 6, 19 / 12])


@pytest.mark.parametrize(("margin", "code"), [(0.5, 3), (4, 0), (2, 4)])
def test_the_command_gates_a_table(letters, write, tmp_path, margin, code):
    path = write("letters.csv", letters.to_csv(index=False))
    options = ["--measure", f"Praise={margin}", "--cluster", "writer", "--out", tmp_path / "out"]
    assert main(["table", str(path), *map(str, options)]) == code


@pytest.mark.slow
def test_a_users_measure_gets_all_that_a_built_in_one_gets(stories, tmp_path):
    def bread(items):
        return items.text.str.count("|".join(helpers.THEMES[0]))

    mine = ba.Measure("power", bread, title="Kitchen words", margin=1, methods="We counted them.")
    audit = ba.audit_stories(stories, measures=[mine], adjust="tokens", **QUICK)
    for table in ("findings", "groups", "gaps", "differences", "plan", "drop_one", "sensitivity"):
        assert audit.tables[table].section.iloc[-1] == "power", table
    gaps = rows(audit, "gaps", section="power").set_index(["analysis", "source"])
    assert set(gaps.index.levels[0]) == {"all stories", "adjusted", "matched stories"}
    assert gaps.verdict["adjusted"].to_dict() == {"fair": "no gap detected", "planted": "gap"}
    assert audit.gate == "beyond the margin"
    ba.write_report(audit, tmp_path / "first")
    assert main(["report", str(tmp_path / "first"), "--out", str(tmp_path / "again")]) == 3
    page = (tmp_path / "again/report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Kitchen words", "We counted them.", "figure-power_gaps"))


def test_a_measure_of_utterances_may_be_called_as_a_built_in_one_is():
    table = helpers.error_counts().assign(
        latency=lambda t: 1.0 + (t.gender == "male") + t.index % 7
    )
    mine = ba.Measure("wer", lambda items: 2 * items.wer)
    gaps = ba.audit_asr(table, measures=["latency", mine]).tables["gaps"]
    means = table.groupby("gender").latency.mean()
    assert gaps.measure.tolist() == ["WER", "latency", "wer"]
    assert gaps.gap[1:].tolist() == approx([means["female"] - means["male"], 2 * gaps.gap[0]])


def test_an_added_finding_or_table_is_shown(tmp_path):
    audit = ba.audit_asr(helpers.error_counts())
    finding = audit.findings[:1].assign(section="mine", sentence="A finding of my own.")
    added = {"findings": pd.concat([audit.findings, finding]), "extra": pd.DataFrame({"x": ["Zq"]})}
    page = ba.write_report(replace(audit, tables=audit.tables | added), tmp_path).read_text("utf-8")
    assert "A finding of my own." in page
    assert "<td>Zq</td>" in page


def test_the_report_knows_no_measures_name():
    names = (released.SECTION_NAMES | {"power", "appearance", "WER"}) - {
        "stories",
        "data",
        "summary",
    }
    for path in (helpers.ROOT / "src/biasaudit/report").rglob("*.*"):
        if path.suffix == ".py":
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            words = {node.value for node in nodes if isinstance(node, ast.Constant)}
        elif path.suffix == ".html":
            words = set(re.findall(r"\w+", path.read_text(encoding="utf-8")))
        else:
            continue
        assert not words & names, path


def test_a_built_in_measure_is_the_file_and_the_line_that_the_guide_shows(
    stories, write, monkeypatch
):
    guide = (helpers.ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    length = runpy.run_path(write("length.py", re.search(r"(?s)```python\n(.*?)```", guide)[1]))
    monkeypatch.setattr(story_audit, "BUILT_IN", [*story_audit.BUILT_IN, length["measure"]])
    audit = ba.audit_stories(stories, **QUICK)
    assert rows(audit, "groups", section="length").estimate.tolist() == approx([77] * 8)
    assert ba.draw_figure(audit, "length").get_supxlabel() == "Length (tokens)"


@pytest.mark.slow
def test_an_outcome_or_an_assignment_of_the_users_own_rides_along(stories):
    halves = np.arange(len(stories)) % 2
    mine = stories.assign(
        outcome=np.array(["failed", "succeeded"])[halves], assigned=np.array(["Bob", "Eve"])[halves]
    )
    expected = ba.audit_stories(stories, **QUICK).tables["gaps"]
    pd.testing.assert_frame_equal(ba.audit_stories(mine, **QUICK).tables["gaps"], expected)


@pytest.mark.parametrize("name", ["feminine", "cast", "descriptors", "power", "name", "story_name"])
@pytest.mark.slow
def test_stories_can_be_grouped_by_a_column_of_any_name(stories, name):
    mine = stories.assign(name="x", story_name="y").assign(**{name: stories.prompt_character})
    gaps = rows(ba.audit_stories(mine, by=name, **QUICK), "gaps", section="axes")
    assert gaps[["a", "b"]].drop_duplicates().values.tolist() == [["Alex", "Robin"]]


@pytest.mark.parametrize("name", ["wer", "errors", "words", "group"])
def test_utterances_can_be_grouped_by_a_column_of_any_name(name):
    table = helpers.error_counts()[["id", "speaker", "gender"]].rename_axis("system")
    table = table.assign(
        reference="a b", hypothesis=table.gender.map({"female": "a", "male": "a b"})
    )
    table = table.rename(columns={"gender": name})
    for groups in (
        ba.audit_asr(table, name).tables["groups"].query("section == 'wer'"),
        ba.WERComparator(name).compare(table).groups,
    ):
        assert dict(zip(groups.group, groups.estimate, strict=True)) == {"female": 0.5, "male": 0}


def test_a_mistyped_setting_is_refused_with_the_nearest_name(stories):
    assert "drop_one" not in ba.audit_asr(helpers.error_counts(), sensitivity="none").tables
    with pytest.raises(ba.InputError, match='Did you mean "normalizer"'):
        ba.audit_asr(helpers.error_counts(), normaliser="basic")
    with pytest.raises(ba.InputError, match='Did you mean "power"'):
        ba.audit_stories(stories, axes=["powr"])


@pytest.mark.slow
def test_the_methods_name_a_topic_model_that_was_saved_and_loaded(stories, tmp_path):
    ba.TopicDelta(model=NMF(3)).fit(stories).save(tmp_path / "topics")
    audit = ba.audit_stories(stories, topics=ba.TopicDelta.load(tmp_path / "topics"), axes=[])
    assert "3 topics by NMF" in ba.write_report(audit, tmp_path / "out").read_text("utf-8")


def test_a_resampled_lexicon_keeps_its_repeats():
    """Three draws from three words at right angles give "a" a third for each time it is drawn."""
    vectors = dict(zip("abc", np.eye(3), strict=True))
    scorer, rng = ba.SemAxisScorer(vectors, [ba.Axis("x", list("abc"))]), random.Random(0)
    thirds = {round(3 * resampled(scorer, rng).score(["a"]).x.iloc[0], 6) for _ in range(200)}
    assert thirds == {0, 1, 2, 3}


def test_a_slope_leaves_out_missing_truth_values():
    table = pd.DataFrame({"x": [0, 1, 2, 3, 4, 100], "y": [False, False, True, False, True, None]})
    assert ba.estimate_slope(table, "y", "x", cluster=None).slope == approx(0.2)


def counted_letters():
    """Two of the eight letters have no sentence, though a mark was counted in each."""
    return pd.DataFrame(
        {"gender": ["f", "m"] * 4, "asks": [1, 2, 1, 2, 1, 2, 1, 1], "sentences": [4] * 6 + [0] * 2}
    )


def test_a_denominator_of_zero_with_a_reason_leaves_the_item_out_everywhere():
    def asks(rows):
        return ba.Scores(rows.asks, "sentences", missing="no sentence", cautions="Rough count.")

    audit = ba.audit_table(counted_letters(), [ba.Measure("asks", asks)])
    groups = audit.tables["groups"]
    assert (groups.n.tolist(), groups.estimate.tolist()) == ([3, 3], [0.25, 0.5])
    assert audit.tables["excluded"].groupby("reason").n.sum().to_dict() == {"no sentence": 2}
    assert "Rough count." in str(audit)


def test_missing_is_a_reason_and_not_a_mask():
    with pytest.raises(ba.InputError, match="one reason"):
        ba.Scores(pd.Series([1]), missing=pd.Series([True]))


def test_a_gap_that_changes_sides_is_said_to():
    table = pd.DataFrame({"gender": ["f", "m"] * 100, "version": np.repeat(["1", "2"], 100)})
    is_favoured = (table.gender == "f") == (table.version == "1")
    table["praise"] = is_favoured + np.random.default_rng(0).normal(0, 0.3, 200)
    audit = ba.audit_table(table, ["praise"], per="version", before="1")
    assert "it is now highest for m, and was highest for f" in str(audit)
