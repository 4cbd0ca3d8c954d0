"""Join references, hypotheses and speaker metadata by id."""

from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd

from biasaudit.errors import InputError, check_choice, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import stamp
from biasaudit.speech import scoring, segments
from biasaudit.speech.alternatives import NIST
from biasaudit.speech.ids import identify_speakers, match_ids

Missing = Literal["error", "drop", "delete"]
_REMEDY = 'Mend the files, or choose missing="drop" or missing="delete" (--missing in the command).'


def join_transcripts(
    references: pd.DataFrame,
    hypotheses: pd.DataFrame | Mapping[str, pd.DataFrame] | None = None,
    speakers: pd.DataFrame | None = None,
    *,
    missing: Missing = "error",
) -> pd.DataFrame:
    """Make the table of utterances that `WERComparator` and `audit_asr` take.

    Ids that differ only in letter case, an audio extension, a folder or a toolkit's prefix are
    matched, and that is reported.

    Parameters
    ----------
    references
        From `read_corpus` or `read_transcripts`: id, and reference or text.
    hypotheses
        id and text, or a mapping from each system's name to them. Leave out if `references` has
        the hypotheses already. The words of a ctm file are given to the references' segments.
    speakers
        From `read_speakers`: speaker and its groups, with id too if it has a row per utterance.
        Its columns replace those of the same name. A speaker that it lacks has unknown groups.
    missing
        What to do where the ids of a system and the references differ. "drop" leaves out, for
        all systems, each utterance that any of them lacks; "delete" scores it as all deletions.
        Either way a column `missing` marks the rows, so that the result counts them by group,
        and hypotheses without a reference are left out with a note.

    Returns
    -------
    DataFrame
        A row for each utterance and system, with id, system, reference, hypothesis and the
        speaker's columns.

    Examples
    --------
    >>> references = pd.DataFrame({"id": ["19-198-0001"], "text": ["go home"]})
    >>> join_transcripts(references, {"mine": references.assign(text="go")})
                id reference speaker chapter system hypothesis
    0  19-198-0001   go home      19     198   mine         go
    """
    check_choice("missing", missing, ["error", "drop", "delete"])
    frames.require_columns(references, ["id"], "the references")
    systems = {"": hypotheses} if isinstance(hypotheses, pd.DataFrame) else dict(hypotheses or {})
    notes: list[str] = []
    rows = references.assign(id=references.id.astype(str)).reset_index(drop=True)
    rows = rows if "reference" in rows else rows.rename(columns={"text": "reference"})
    if systems:
        frames.require_columns(rows, ["reference"], "the references")
        frames.require_unique(rows, ["id"], "the references")
    if speakers is None or "id" not in speakers:
        rows = identify_speakers(rows, notes)
    if speakers is not None:
        rows = _add_metadata(rows, speakers, notes)
    if "speaker" not in rows:
        raise InputError(
            f"No speaker is given for ids such as {some(rows.id[:2])}, and speakers are never "
            "guessed from an unknown id scheme. Give metadata with the columns id and speaker, "
            "or name what stands for the speaker (--cluster in the command)."
        )
    if systems:
        texts = {name: _align(rows, table, name, missing, notes) for name, table in systems.items()}
        lacking = pd.concat(texts, axis=1).isna().any(axis=1)
        parts = []
        for name, text in texts.items():
            part = (rows.assign(system=name) if name else rows).assign(hypothesis=text.fillna(""))
            if segments.is_timed(systems[name]):
                part["markup"] = NIST
            if lacking.any():
                marked = lacking if missing == "drop" else text.isna()
                part["missing"] = marked.map({True: missing, False: ""})
            parts.append(part)
        rows = pd.concat(parts, ignore_index=True)
    elif "system" in rows and rows.id.duplicated().any() and not has_repeats(rows):
        rows = complete_systems(rows, missing)
    return stamp(
        rows,
        notes,
        parents=[references, *systems.values(), *([] if speakers is None else [speakers])],
    )


def has_repeats(rows: pd.DataFrame) -> bool:
    """Whether a system has an utterance twice, as it does with several runs or conditions."""
    return bool(rows.duplicated(rows.columns.intersection(["system", "id"])).any())


def complete_systems(rows: pd.DataFrame, missing: Missing) -> pd.DataFrame:
    """Apply `missing` to one table of several systems that share their utterances."""
    once = rows.drop_duplicates("id")
    absent = pd.concat(
        once[~once.id.isin(ids)].assign(system=name) for name, ids in rows.groupby("system").id
    )
    if absent.empty:
        return rows
    if missing == "error":
        raise InputError(
            f"The system {some(absent.system.unique())} lacks {count(len(absent), 'id')} that "
            f"another has ({some(absent.id)}). {_REMEDY}"
        )
    nothing: dict[str, Any] = {"hypothesis": "", "errors": absent.get("words")}
    if set(scoring.COUNTS) <= set(rows.columns):
        nothing |= {"substitutions": 0, "deletions": absent.words, "insertions": 0}
    absent = absent.assign(
        **{name: nothing[name] for name in nothing if name in rows}, missing=missing
    )
    marks = rows.id.isin(absent.id if missing == "drop" else []).map({True: missing, False: ""})
    return pd.concat([rows.assign(missing=marks), absent], ignore_index=True)


def _align(
    references: pd.DataFrame, table: pd.DataFrame, name: str, missing: Missing, notes: list[str]
) -> pd.Series:
    """A system's text for each id, missing where it has none."""
    what = f'the hypotheses of "{name}"' if name else "the hypotheses"
    ids = references.id
    if segments.is_timed(table):
        table = segments.by_segment(table, references, notes)
    frames.require_columns(table, ["id", "text"], what)
    frames.require_unique(table, ["id"], what)
    theirs = _respell(table.id.astype(str), ids, what, notes)
    text = ids.map(dict(zip(theirs, frames.require_text(table, "text"), strict=True)))
    absent = ids[text.isna()]
    extra = theirs[~theirs.isin(set(ids))]
    faults = [
        f"{count(len(found), 'id')} {fault} ({some(found)})"
        for found, fault in ((absent, "with no hypothesis"), (extra, "with no reference"))
        if len(found)
    ]
    if faults and (missing == "error" or text.isna().all()):
        why = "".join(f" {note}" for note in notes if "channel" in note)
        raise InputError(f"The references and {what} differ: {'; '.join(faults)}.{why} {_REMEDY}")
    if faults:
        notes.append(f"In {what}: {'; '.join(faults)}.")
    return text


def _respell(ids: pd.Series, wanted: pd.Series, what: str, notes: list[str]) -> pd.Series:
    matched, ignored = match_ids(ids, wanted)
    if ignored:
        notes.append(f"The ids of {what} were matched ignoring {' and '.join(ignored)}.")
    return matched


def _add_metadata(rows: pd.DataFrame, speakers: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    what = "the speaker metadata"
    frames.require_columns(speakers, ["speaker"], what)
    speakers = speakers.drop(columns=["reference", "hypothesis", "system", "text"], errors="ignore")
    key = "id" if "id" in speakers else "speaker"
    if key not in rows:
        return rows
    # SPEAKERS.TXT's subset and the like must not replace what the utterances themselves say.
    speakers = speakers.drop(
        columns=rows.columns.intersection(["subset", "audio", "duration"]), errors="ignore"
    )
    speakers = speakers.assign(**{key: speakers[key].astype(str)})
    if key == "speaker":
        speakers = _one_row_each(speakers.drop_duplicates(), notes)
    frames.require_unique(speakers, [key], what)
    wanted = rows[key].astype(str)
    speakers[key] = _respell(speakers[key], wanted.drop_duplicates(), what, notes)
    unlisted = wanted[~wanted.isin(set(speakers[key]))].unique()
    if len(unlisted) and (key == "id" or len(unlisted) == wanted.nunique()):
        raise InputError(
            f"The speaker metadata lacks the {key} {some(unlisted)}; it has "
            f"{some(speakers[key], 3)}. Add them, or check that it belongs to these transcripts."
        )
    if len(unlisted):
        notes.append(f"The speaker {some(unlisted)} is not in the metadata, so is in no group.")
    kept = rows.drop(columns=speakers.columns.drop(key), errors="ignore").assign(**{key: wanted})
    return identify_speakers(kept.merge(speakers, on=key, how="left"), notes)


def _one_row_each(speakers: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Where a speaker's rows disagree on a column, that column is unknown for the speaker."""
    if not speakers.speaker.duplicated().any():
        return speakers
    grouped = speakers.groupby("speaker")
    disputed = grouped.nunique() > 1
    for column in disputed.columns[disputed.any()]:
        who = some(disputed.index[disputed[column]])
        notes.append(f"The speaker {who} has more than one {column}, which is taken as unknown.")
    return grouped.first().mask(disputed).reset_index()
