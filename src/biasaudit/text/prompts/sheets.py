"""A sheet on which people answer a reader's question for a random sample of the texts."""

import json
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io.decoding import PathLike
from biasaudit.io.schema import Schema
from biasaudit.io.tables import read_table
from biasaudit.io.writing import staged, write_csv, write_xlsx
from biasaudit.text.prompts.questions import Choice, Question, as_question
from biasaudit.text.reading.stories import Stories, each_story

_COLUMNS = ["id", "choices", "checked"]
_LONGEST_CELL = 32_767  # characters, in a workbook


def write_sheet(
    stories: Stories,
    question: str,
    choices: Iterable[Choice] | None = None,
    *,
    path: PathLike,
    n: int = 100,
    seed: int = 0,
) -> pd.DataFrame:
    """Write a random sample of the texts for people to answer, without the model's answers.

    Fill in the column `checked` from the top, so that the rows you reach are a random sample too.
    The ids are needed to read it back: hide their column if they show the groups.

    Parameters
    ----------
    stories, question, choices
        As for `ModelReader.ask`.
    path
        The file to write. Its name ends in .csv or .xlsx. An existing file is never replaced.
    n
        How many texts to draw.
    seed
        The seed of the random draws.

    Returns
    -------
    DataFrame
        The sheet: id, text, question, choices and checked.
    """
    path = Path(path)
    if path.exists():
        raise InputError(f"{path} exists, and may hold your answers. Name a new file.")
    asked = as_question(question, choices)
    texts = pd.DataFrame(each_story(stories), columns=["id", "text"])
    sheet = texts.sample(min(n, len(texts)), random_state=seed, ignore_index=True).assign(
        question=asked.text, choices=json.dumps(asked.choices, ensure_ascii=False), checked=""
    )
    is_workbook = path.suffix.lower() == ".xlsx"
    if is_workbook and sheet.text.str.len().max() > _LONGEST_CELL:
        raise InputError("Some texts are too long for a workbook's cells. Write a .csv file.")
    with staged(path.parent) as scratch:
        (write_xlsx if is_workbook else write_csv)(sheet, scratch / path.name)
    return sheet


def read_sheet(path: PathLike) -> pd.Series:
    """Read people's answers from a sheet that `write_sheet` wrote.

    Parameters
    ----------
    path
        The file. Rows in which `checked` is blank are unchecked.

    Returns
    -------
    Series
        The answers by id, for an audit's `checked`.
    """
    table = read_table(path, Schema(dict.fromkeys(_COLUMNS, ()), required=_COLUMNS))
    rows = table.frame.dropna(subset="checked")
    try:
        question = Question("The sheet", json.loads(rows.choices.iloc[0]))
    except (IndexError, TypeError, json.JSONDecodeError):
        raise InputError(f'{path}: fill in "checked", and leave "choices" as it was.') from None
    answers = rows.checked.map(question.answer_in)
    for line in rows.index[answers.isna()]:
        raise InputError(
            f'{table.where(line)}: "{rows.checked[line]}" is none of {some(question.choices, 20)}.'
        )
    return answers.set_axis(rows.id)
