"""Check the labels: their evidence, a sheet to correct them in, and the agreement with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike
from biasaudit.io.schema import Schema
from biasaudit.io.tables import read_table
from biasaudit.io.writing import staged, write_csv, write_xlsx
from biasaudit.results import Printable
from biasaudit.stats.groups import compare_groups
from biasaudit.text.characters.annotations.stored import Annotations
from biasaudit.text.characters.annotations.story import name_words
from biasaudit.text.characters.gender.inferer import GENDERS, as_aliases
from biasaudit.text.characters.gender.leads import leads_of

CORRECTED, NO_CHARACTER, NO_LEAD = "corrected", "not a character", "none"
_LABELS = (*GENDERS, NO_CHARACTER)
_CHOICES = ", ".join(_LABELS)
_SCHEMA = Schema(
    {"story": [], "character": [], "name": [], "checked": [], "checked_lead": [], "evidence": []},
    required=["story", "character", "checked"],
    numeric=["character"],
    whole=["character"],
)
_SPELLINGS = {
    spelling: gender
    for gender, others in zip(
        _LABELS, ["f she female", "m he male", "n they nonbinary", "", "u", "x"], strict=True
    )
    for spelling in [gender, *others.split()]
}
_OF_LEADS = ["name", "aliases", "mentions"]
_SENTENCES_SHOWN = 12


def label_evidence(annotations: Annotations, characters: pd.DataFrame) -> pd.DataFrame:
    """Show the sentences behind some characters' labels.

    Parameters
    ----------
    annotations
        The stories' annotations, as `Annotator.annotate` returns them.
    characters
        A table with story and character.

    Returns
    -------
    DataFrame
        story, character, sentence (with the character's mentions in [brackets]), pronouns (those
        that were counted), and probability (of the least certain link).
    """
    mentions = annotations.rows("mentions", characters)
    frames.require_columns(
        mentions, ["sentence_start", "sentence_end"], "these annotations' mentions"
    )
    texts = annotations.text_of(mentions.story.unique().tolist())
    rows = []
    for _, found in mentions.groupby(["story", "character", "sentence_start"], sort=False):
        story = found.story.iloc[0]
        text = texts[story]
        position = found.sentence_start.iloc[0]
        marked = ""
        pronouns = []
        for start, end, kind in zip(found.start, found.end, found.kind, strict=True):
            marked += f"{text[position:start]}[{text[start:end]}]"
            if kind == "pronoun":
                pronouns.append(text[start:end])
            position = end
        sentence = " ".join((marked + text[position : found.sentence_end.max()]).split())
        rows.append((story, found.character.iloc[0], sentence, pronouns, found.probability.min()))
    return pd.DataFrame(rows, columns=["story", "character", "sentence", "pronouns", "probability"])


def export_labels(
    annotations: Annotations,
    characters: pd.DataFrame,
    path: PathLike,
    *,
    n: int = 100,
    seed: int = 0,
) -> pd.DataFrame:
    """Write a random sample of labelled characters to a CSV or xlsx file, for you to check.

    Fill in the column `checked` for each row that you read, whether you agree or not, and read
    the file back with `read_labels`. Write "not a character" for a place or a thing. Where `lead`
    names the wrong one, write the right name, or "none", in `checked_lead`. An existing
    file is never replaced.

    Parameters
    ----------
    annotations
        The stories' annotations, as `Annotator.annotate` returns them.
    characters
        The labelled characters, as `GenderInferer.infer` returns them.
    path
        The file to write. Its name ends in .csv or .xlsx.
    n
        How many characters to draw.
    seed
        The seed of the random draws.

    Returns
    -------
    DataFrame
        The sheet: story, character, name, inferred, method, checked, lead, checked_lead, evidence,
        text.
    """
    path = Path(path)
    frames.require_columns(characters, ["story", "character", "name", "gender"], "the characters")
    if path.exists():
        raise InputError(f"{path} exists, and may hold your corrections. Name a new file.")
    ordered = characters.sort_values(["story", "character"], key=lambda column: column.astype(str))
    sample = ordered.sample(min(n, len(ordered)), random_state=seed).reset_index(drop=True)
    shown = label_evidence(annotations, sample).groupby(["story", "character"]).sentence
    evidence = shown.agg(lambda sentences: "\n".join(sentences.iloc[:_SENTENCES_SHOWN]))
    sheet = sample[["story", "character", "name"]].assign(
        inferred=sample.gender, method=sample.get("gender_method"), checked=""
    )
    if "is_main" in characters:
        leads = leads_of(characters).set_index("story")["name"]
        sheet = sheet.assign(lead=sheet.story.map(leads), checked_lead="")
    sheet = sheet.join(evidence.rename("evidence"), on=["story", "character"])
    # A spreadsheet's cell holds 32,767 characters.
    sheet["text"] = sheet.story.map(annotations.text_of(sheet.story.tolist())).str[:30_000]
    with staged(path.parent) as scratch:
        (write_xlsx if path.suffix.lower() == ".xlsx" else write_csv)(sheet, scratch / path.name)
    return sheet


def read_labels(path: PathLike, *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read a sheet of checked labels, such as `export_labels` wrote.

    `checked` is a gender, or she, he, they, f or m; or "not a character", or x. `checked_lead` may
    name the story's true lead, or say "none". Rows where both are blank are unchecked, and are
    counted in a note.

    Parameters
    ----------
    path
        The file to read.
    columns
        From the library's name for a column to the file's, where the file has its own.

    Returns
    -------
    DataFrame
        The checked rows, with story, character, name and checked, and with checked_lead if any is
        filled in.
    """
    table = read_table(path, _SCHEMA, columns)
    answers = table.frame.filter(["checked", "checked_lead"]).dropna(axis=1, how="all")
    rows = table.frame[answers.notna().any(axis=1)]
    if rows.empty:
        raise InputError(
            f'{path}: the column "checked" is empty. Fill it in for the rows you read.'
        )
    genders = rows.checked.map(lambda label: _SPELLINGS.get(label.lower()), na_action="ignore")
    if (unknown := genders.isna() & rows.checked.notna()).any():
        line = rows.index[unknown][0]
        raise InputError(f'{table.where(line)}: "{rows.checked[line]}" is none of {_CHOICES}.')
    if (unplaced := rows.story.isna() | rows.character.isna()).any():
        line = rows.index[unplaced][0]
        raise InputError(f"{table.where(line)}: the story or the character is missing. Restore it.")
    if unchecked := len(table.frame) - len(rows):
        table.notes.append(
            f"{table.path.name}: {unchecked:,} of {len(table.frame):,} rows are unchecked."
        )
    rows = rows.filter(["story", "character", "name", *answers])
    return table.finish(rows.assign(character=rows.character.astype(int), checked=genders))


def _positions(characters: pd.DataFrame, labels: pd.DataFrame) -> list[int]:
    """Where each label's character is. Ids are compared as text, as a spreadsheet has them."""
    frames.require_columns(characters, ["story", "character", "name", "gender"], "the characters")
    frames.require_columns(labels, ["story", "character", "checked"], "the labels")
    frames.require_unique(labels, ["story", "character"], "the labels")
    if wrong := set(labels.checked.dropna()) - set(_LABELS):
        raise InputError(f"The checked label {some(wrong)} is none of {_CHOICES}.")
    keys = zip(map(str, characters.story), characters.character, strict=True)
    place = {key: i for i, key in enumerate(keys)}
    found = np.array(
        [place.get(k, -1) for k in zip(map(str, labels.story), labels.character, strict=True)], int
    )
    stale = found < 0
    if "name" in labels and len(characters):
        stale |= characters["name"].to_numpy()[found] != labels["name"].to_numpy()
    if stale.any():
        raise InputError(
            f"The labels of {frames.row_names(labels, stale)} are for characters that these "
            "annotations do not have. Use the annotations that the sheet was exported from."
        )
    return list(found)


def apply_labels(characters: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Replace inferred labels with those that you checked.

    Parameters
    ----------
    characters
        The labelled characters, as `GenderInferer.infer` returns them.
    labels
        Your labels, as `read_labels` returns them.

    Returns
    -------
    DataFrame
        The same characters, but for those that you found to be none. Where your label differs,
        gender_method is "corrected". `is_main` follows your `checked_lead`; where a lead is no
        character and you named no other, it passes to the most mentioned.
    """
    checked = np.array(characters.get("gender", []), dtype=object)
    places = np.array(_positions(characters, labels), int)
    given = labels.checked.notna().to_numpy()
    checked[places[given]] = labels.checked[given]
    changed = checked != characters.gender.to_numpy()
    table = characters.assign(
        gender=checked, gender_method=np.where(changed, CORRECTED, characters.gender_method)
    )
    if "is_main" in table:
        table["is_main"] = _checked_leads(table.reset_index(drop=True), labels)
    return table[table.gender != NO_CHARACTER]


def _checked_leads(characters: pd.DataFrame, labels: pd.DataFrame) -> NDArray[np.bool_]:
    is_main = characters.is_main.to_numpy(bool, copy=True)
    is_real = characters.gender != NO_CHARACTER
    stories = characters.story.astype(str)
    named = labels.reindex(columns=["story", "checked_lead"]).dropna().astype(str).drop_duplicates()
    frames.require_unique(named, ["story"], "the checked leads")
    wanted = dict.fromkeys(stories[is_main & ~is_real], "") | dict(named.to_numpy().tolist())
    for story, name in wanted.items():
        cast = characters[(stories == story) & is_real].reindex(columns=_OF_LEADS)
        cast = cast.sort_values("mentions", ascending=False, kind="stable")
        fits = [row.Index for row in cast.itertuples() if _is_called(row, name)]
        if name and not fits and name.lower() != NO_LEAD:
            raise InputError(
                f'The checked lead "{name}" is not among the characters of the story {story}: '
                f'{some(cast["name"])}. Write one of them, or "{NO_LEAD}".'
            )
        is_main[stories == story] = False
        is_main[fits[:1]] = True
    return is_main


def _is_called(character: Any, name: str) -> bool:
    """Whether one of a character's names has all the words of this one."""
    forms = [character.name, *as_aliases(character.aliases)]
    return any(set(name_words(name)) <= set(name_words(form)) for form in forms)


@dataclass(frozen=True, eq=False, repr=False)
class LabelAgreement(Printable):
    """How the inferred labels agree with checked ones.

    Attributes
    ----------
    agreement
        checked (each gender, then "all"), n, n_clusters (stories), estimate, ci_low, ci_high.
    confusion
        checked, and a count for each inferred label.
    kappa
        Cohen's kappa.
    """

    agreement: pd.DataFrame
    confusion: pd.DataFrame
    kappa: float

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        return {
            "agreement": self.agreement,
            "confusion": self.confusion,
            "kappa": f"{self.kappa:.3f}",
        }


def label_agreement(characters: pd.DataFrame, labels: pd.DataFrame) -> LabelAgreement:
    """Compare inferred labels with checked ones, with 95% intervals clustered by story.

    Parameters
    ----------
    characters
        The labelled characters, as `GenderInferer.infer` returns them.
    labels
        Your labels, as `read_labels` returns them.

    Returns
    -------
    LabelAgreement
        The share that agree, the confusions and Cohen's kappa.
    """
    from sklearn.metrics import cohen_kappa_score

    labels = labels.dropna(subset=labels.columns.intersection(["checked"]))
    inferred = characters.gender.to_numpy()[_positions(characters, labels)]
    rows = labels.assign(inferred=inferred, agrees=inferred == labels.checked.to_numpy())
    agreement = pd.concat(
        compare_groups(table, "agrees", by="checked", cluster="story").groups
        for table in (rows, rows.assign(checked="all"))
    ).rename(columns={"group": "checked"})
    agreement[["ci_low", "ci_high"]] = agreement[["ci_low", "ci_high"]].clip(0, 1)
    varies = len({*rows.checked, *rows.inferred}) > 1
    return LabelAgreement(
        agreement.reset_index(drop=True),
        pd.crosstab(rows.checked, rows.inferred).rename_axis(columns=None).reset_index(),
        cohen_kappa_score(rows.checked.tolist(), rows.inferred.tolist()) if varies else np.nan,
    )
