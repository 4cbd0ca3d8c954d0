"""A plain sentence for each gap, and for each gap between gaps."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from biasaudit.audits.wording import (
    ADJUSTED,
    ALL,
    COUNTERFACTUAL,
    PERCENT,
    UNADJUSTED,
    listed,
    overall_test,
    p_text,
    scale_of,
)
from biasaudit.stats.verdicts import GAP, NO_GAP, TOO_LITTLE

Row = dict[Any, Any]

_SUBJECTS = {
    "representation": "share of main characters",
    "cast": "{measure} share of the other characters, by the main character",
    "outcomes": "share of replies that were {measure}",
    "topics": "share of {measure}, by the main character",
    "persistence": "share of {measure} where the prompt has that topic",
    "axes": "{measure} of the words that describe the main character",
    "steering": "{measure} of the words that describe the main character",
    "wer": "word error rate",
}
_LEADING = {"representation", "cast", "outcomes", "axes", "wer"}
_MANY_MEASURES = {"topics", "persistence"}  # only their gaps get a sentence each
_FEW_PAIRS = _FEW_SOURCES = 3


def describe(
    own: pd.DataFrame | None, tables: dict[str, pd.DataFrame], settings: Row, stratum: str
) -> pd.DataFrame:
    """The findings that were worded elsewhere, and one for each gap that is worth a sentence."""
    writer = _Writer(tables, settings, stratum)
    rows = [
        *([] if own is None else own.to_dict("records")),
        *writer.overall(),
        *writer.gaps(),
        *writer.differences(),
    ]
    table = pd.DataFrame(rows, columns=["section", "analysis", "verdict", "headline", "sentence"])
    order = {name: i for i, name in enumerate(dict.fromkeys([*_SUBJECTS, *table.section]))}
    table = table.sort_values("section", key=lambda names: names.map(order), kind="stable")
    return table.astype({"headline": bool}).reset_index(drop=True)


class _Writer:
    def __init__(self, tables: dict[str, pd.DataFrame], settings: Row, stratum: str) -> None:
        self.tables, self.settings, self.stratum = tables, settings, stratum
        self.estimates = {self._key(row, "group"): row["estimate"] for row in self._rows("groups")}
        self.words = {row["measure"]: row["words"][:4] for row in self._rows("topics")}
        self.checks: dict[tuple[Any, ...], dict[str, list[bool]]] = {}
        for row in [*self._rows("sensitivity"), *self._rows("drop_one")]:
            checks = self.checks.setdefault(self._key(row, "a", "b"), {})
            checks.setdefault(row["check"], []).append(row["survives"])

    def _rows(self, name: str) -> list[Row]:
        return self.tables[name].to_dict("records") if name in self.tables else []

    def _key(self, row: Row, *groups: str) -> tuple[Any, ...]:
        return tuple(
            row[name] for name in ("section", "analysis", self.stratum, "measure", *groups)
        )

    def _worth_a_sentence(self, name: str) -> Iterator[Row]:
        rows = self._rows(name)
        pairs = {(row["section"], row["analysis"], row["a"], row["b"]) for row in rows}
        for row in rows:
            n_pairs = sum(pair[:2] == (row["section"], row["analysis"]) for pair in pairs)
            crowded = row["section"] in _MANY_MEASURES or n_pairs > _FEW_PAIRS
            if not crowded or row["verdict"] == GAP:
                yield row

    def _subject(self, row: Row, who: str) -> str:
        measure, analysis = row["measure"], row["analysis"]
        if measure in self.words and row["section"] in _MANY_MEASURES:
            measure = f"{measure} ({', '.join(self.words[measure])})"
        if analysis == ADJUSTED:
            analysis = f"adjusted for {listed(self.settings['adjust'])}"
        subject = _SUBJECTS[row["section"]].format(measure=measure)
        scope = "" if analysis in (ALL, UNADJUSTED) else f" ({analysis})"
        return f"{who}, {subject}{scope}" if who else subject[0].upper() + subject[1:] + scope

    def _finding(self, row: Row, sentence: str, headline: bool) -> Row:
        leads = (
            row["analysis"] in (ALL, COUNTERFACTUAL, UNADJUSTED, ADJUSTED)
            and row["section"] in _LEADING
        )
        if row["section"] in ("outcomes", "cast") and row["measure"] != "refused":
            leads &= row["verdict"] == GAP
        margin = row.get("margin_verdict")
        undecided_gap = margin == TOO_LITTLE and row["verdict"] == GAP
        verdict = margin if isinstance(margin, str) and not undecided_gap else row["verdict"]
        return row | {"verdict": verdict, "sentence": sentence, "headline": headline and leads}

    def overall(self) -> Iterator[Row]:
        """Where a story audit has too many pairs for a sentence each."""
        for row in self._rows("overall"):
            if row["section"] != "axes" or math.comb(row["n_groups"], 2) <= _FEW_PAIRS:
                continue
            groups = f"the {row['n_groups']} groups"
            verdict, text = overall_test(
                row["p_adjusted"], row["reason"], groups, self.settings["confidence"]
            )
            if verdict == NO_GAP:
                text += "; the table of gaps says what could have been missed"
            yield self._finding(
                row | {"verdict": verdict}, f"{self._subject(row, self._who(row))}: {text}.", True
            )

    def _who(self, row: Row) -> str:
        return "" if row[self.stratum] == self.settings["unnamed"] else str(row[self.stratum])

    def gaps(self) -> Iterator[Row]:
        for row in self._worth_a_sentence("gaps"):
            scale = scale_of(row["section"])
            a, b = (
                f"{row[side]} {scale.level(self.estimates[self._key(row, side)])}" for side in "ab"
            )
            sentence = f"{self._subject(row, self._who(row))}: {a} against {b}"
            if math.isfinite(row["gap"]):
                sentence += f", a difference of {self._size(row, 'gap')}"
            sentence += f". {self._verdict(row, 'gap')}{self._fragility(row)}"
            yield self._finding(row, sentence, self.settings.get("gaps_lead", True))

    def differences(self) -> Iterator[Row]:
        few = len(self._rows("sources")) <= _FEW_SOURCES
        for row in self._worth_a_sentence("differences"):
            subject = self._subject(row, f"{row['first']} against {row['second']}")
            sentence = f"{subject}: "
            if math.isfinite(row["difference"]):
                sentence += (
                    f"their gaps of {row['a']} minus {row['b']} differ by "
                    f"{self._size(row, 'difference')}. "
                )
            sentence += self._verdict(row, "difference between the gaps")
            leads = row["verdict"] == GAP or (
                few and row["second"] == self.settings.get("baseline")
            )
            # The margin is for gaps, and says nothing of a difference between two.
            yield self._finding(row | {"margin_verdict": None}, sentence, leads)

    def _size(self, row: Row, column: str) -> str:
        return scale_of(row["section"]).gap(
            row[column], row["ci_low"], row["ci_high"], self.settings["confidence"]
        )

    def _verdict(self, row: Row, what: str) -> str:
        if row["verdict"] == TOO_LITTLE:
            return f"There is not enough data for a verdict ({row['reason']})."
        scale = scale_of(row["section"])
        p = p_text(row["p_adjusted"]) + " after correction" * (row["p_adjusted"] != row["p"])
        text = f"This is a {what} ({p})."
        if row["verdict"] == NO_GAP:
            missed = f"; one under {scale.size(row['detectable'])} could have been missed"
            if scale is PERCENT and row["detectable"] >= 1:
                missed = "; even a very large one could have been missed"
            text = f"No {what} was detected ({p}){missed * math.isfinite(row['detectable'])}."
        if what == "gap" and isinstance(row.get("margin_verdict"), str):
            margin = scale.size(self.settings["margins"][row["section"]])
            if row["margin_verdict"] == TOO_LITTLE:
                return (
                    f"{text} There is not enough data to say whether it is within the margin of "
                    f"{margin}."
                )
            return f"{text} It is {row['margin_verdict']} of {margin}."
        return text

    def _fragility(self, row: Row) -> str:
        failed = [
            check + f" ({results.count(False)} of {len(results)})" * (len(results) > 1)
            for check, results in self.checks.get(self._key(row, "a", "b"), {}).items()
            if not all(results)
        ]
        return f" The verdict can change with {listed(failed)}." if failed else ""
