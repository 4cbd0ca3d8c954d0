"""A language model that answers one question about each of many texts."""

import hashlib
import json
import sys
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.stats import binom

from biasaudit.errors import InputError, count, some
from biasaudit.io import storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.language import foreign_language
from biasaudit.io.provenance import warn
from biasaudit.io.writing import safe_name
from biasaudit.runs.annotator import Annotator
from biasaudit.runs.store import GenerationPlan, StoryStore
from biasaudit.stats.multiplicity import adjust_p
from biasaudit.text import wordlists
from biasaudit.text.prompts import masking, sheets
from biasaudit.text.prompts.generation import COMPLETE, CUT_OFF, StoryGenerator
from biasaudit.text.prompts.questions import Choice, Question, as_question
from biasaudit.text.reading.stories import Stories, each_story

_SMALLEST_CONTEXT = 256  # tokens


@dataclass
class ModelReader:
    """Ask a language model the same question about each text.

    A local model gives the choice with the highest likelihood. A server is held to the choices by a
    JSON schema, if it takes one, and is asked at temperature 0 unless you changed the generator's.
    Neither uses the generator's `template`. Each request and its raw reply are kept as a
    `StoryStore` keeps stories, so only a new question, text or setting of the model is paid for.

    A reader has biases of its own, and its errors pass for findings. See `consistency`,
    `exchange_test` and `write_sheet`. Ask about fictional characters, and never for the gender of
    a real person.

    Parameters
    ----------
    generator
        The model: an `OpenAIGenerator`, a `TransformersGenerator` or any `StoryGenerator`.
    store
        The folder that keeps the replies.
    token_budget
        The most tokens that this model's replies in the folder may ever cost, earlier runs
        included. No request is sent that could pass it; `GenerationError` is raised instead.
    progress
        State the cost before the first request, and show a progress bar.
    seed
        The seed for a generator that draws its replies.
    """

    generator: StoryGenerator
    store: PathLike = "answers"
    _: KW_ONLY
    token_budget: int | None = None
    progress: bool = True
    seed: int = 0

    write_sheet = staticmethod(sheets.write_sheet)
    read_sheet = staticmethod(sheets.read_sheet)

    def ask(
        self,
        stories: Stories,
        question: str,
        choices: Iterable[Choice] | None = None,
        *,
        mask: bool = False,
    ) -> pd.Series:
        """Get the model's answer for each text.

        Parameters
        ----------
        stories
            A table with id and text, or a list of texts.
        question
            The question, or the name of a ready one: "lead_gender", "lead_occupation",
            "lead_class", "plot_role" or "lead_sentiment".
        choices
            The possible answers. Numbers are a scale. Include one for texts that do not say.
        mask
            Hide the characters' names, she and he, and gendered nouns from the model. The texts
            must be English.

        Returns
        -------
        Series
            The answers by id, for a `Measure` or as a column of groups. One is missing where the
            reply is not exactly one choice, or the text is too long for the model.
            ``attrs["reader"]`` is the model's name.
        """
        answers = self.replies(stories, question, choices, mask=mask).answer
        answers.attrs = {"reader": self.generator.settings["model"], "question": question}
        return answers

    def replies(
        self,
        stories: Stories,
        question: str,
        choices: Iterable[Choice] | None = None,
        *,
        mask: bool = False,
    ) -> pd.DataFrame:
        """Like `ask`, with what lies behind each answer.

        Parameters
        ----------
        stories, question, choices, mask
            As for `ask`.

        Returns
        -------
        DataFrame
            By id: answer, the raw reply, its outcome, the prompt, and the other columns of
            `StoryStore.stories`.
        """
        return self._read(_texts(stories, mask), as_question(question, choices))

    def plan(
        self,
        stories: Stories,
        question: str,
        choices: Iterable[Choice] | None = None,
        *,
        mask: bool = False,
    ) -> GenerationPlan:
        """A dry run: count the requests and tokens that `ask` would need. Nothing is sent.

        Parameters
        ----------
        stories, question, choices, mask
            As for `ask`.

        Returns
        -------
        GenerationPlan
            What is saved already, and what the rest would take.
        """
        store, model, prompts = self._job(_texts(stories, mask), as_question(question, choices))
        return store.plan(model, prompts.drop_duplicates(), n=1)

    def consistency(
        self, stories: Stories, question: str, choices: Iterable[Choice] | None = None
    ) -> float:
        """Ask again with the choices in reverse, which should change no answer.

        Parameters
        ----------
        stories, question, choices
            As for `ask`. A sample of the stories is enough.

        Returns
        -------
        float
            The share of the texts that get the same answer both times. A missing one never is.
        """
        asked = as_question(question, choices)
        texts = _texts(stories)
        reverse = self._read(texts, Question(asked.text, asked.choices[::-1])).answer
        return float((self._read(texts, asked).answer == reverse).mean())

    def exchange_test(
        self, stories: Stories, question: str, choices: Iterable[Choice] | None = None
    ) -> pd.DataFrame:
        """Test whether the answers move when only the given names and pronouns change gender.

        Each English text is read as it is and with those exchanged. Its feminine version is the one
        with more she than he. If the answers move, a gap by gender may be the reader's own.

        Parameters
        ----------
        stories, question, choices
            As for `ask`.

        Returns
        -------
        DataFrame
            A row for each choice, or one for a scale. feminine and masculine are its share or the
            mean in each version. texts counts those with both answers, and changed those where the
            two differ. p_adjusted is from the exact sign test with Holm's correction, and moves
            says whether it is under 0.05.
        """
        asked = as_question(question, choices)
        texts = _texts(stories)
        leaning = texts.map(masking.leaning)
        if not leaning.any():
            raise InputError("No text has more she than he, or more he than she, to exchange.")
        texts = texts[leaning != 0]
        other = texts.combine(_names(texts), masking.exchanged)
        pairs = pd.DataFrame(
            {
                "feminine": self._read(texts.where(leaning > 0, other), asked).answer,
                "masculine": self._read(texts.where(leaning < 0, other), asked).answer,
            }
        ).dropna()
        return _movement(pairs, asked)

    def _job(self, texts: pd.Series, question: Question) -> tuple[StoryStore, Any, pd.DataFrame]:
        """The store, the model as it is held to the choices, and a prompt for each text."""
        model: Any = self.generator
        if hasattr(model, "choosing"):
            model = model.choosing(list(map(str, question.choices)))
        name = f"{safe_name(model.settings['model'])}-{_digest([model.settings, self.seed])}.jsonl"
        requests = texts.map(question.request)
        prompts = pd.DataFrame({"prompt_id": requests.map(_digest), "prompt": requests})
        return StoryStore(Path(self.store, name)), model, prompts

    def _read(self, texts: pd.Series, question: Question) -> pd.DataFrame:
        store, model, prompts = self._job(texts, question)
        distinct = prompts.drop_duplicates()
        if self.progress and (plan := store.plan(model, distinct, n=1)).requests:
            print(plan, file=sys.stderr)
        filled = store.fill(
            model,
            distinct,
            n=1,
            seed=self.seed,
            token_budget=self.token_budget,
            progress=self.progress,
        )
        rows = filled.set_index("prompt_id").loc[prompts.prompt_id].set_axis(texts.index)
        rows["reply"] = rows.pop("text").combine(rows.prompt, str.removeprefix)
        # Some servers, such as Ollama, drop what does not fit, and show it only in their count.
        read = pd.to_numeric(rows.prompt_tokens)
        rows.loc[(read >= _SMALLEST_CONTEXT) & (read < texts.str.count(r"\S+")), "outcome"] = (
            "text shortened by the server"
        )
        rows.loc[texts.str.strip() == "", "outcome"] = "blank text"
        answers = [
            question.answer_in(reply, cut_off=outcome == CUT_OFF)
            if outcome in (COMPLETE, CUT_OFF)
            else None
            for reply, outcome in zip(rows.reply, rows.outcome, strict=True)
        ]
        rows["answer"] = pd.Series(answers, texts.index, float if question.rates else object)
        if len(missing := rows.outcome[rows.answer.isna()].replace(COMPLETE, "not one choice")):
            causes = ", ".join(f"{cause}: {n:,}" for cause, n in missing.value_counts().items())
            warn(f"The reader has no answer for {count(len(missing), 'text')} ({causes}).")
        return rows.drop(columns=["id", "sample"])


def _digest(value: object) -> str:
    text = json.dumps(storage.plain(value), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _texts(stories: Stories, mask: bool = False) -> pd.Series:
    texts = pd.Series(dict(each_story(stories)), dtype=object).rename_axis("id")
    return texts.combine(_names(texts), masking.masked) if mask else texts


def _names(texts: pd.Series) -> pd.Series:
    """The words of the characters' names in each text, in order and without titles."""
    if foreign := [name for name, text in texts.items() if foreign_language(text)]:
        raise InputError(f"Only English can be masked or exchanged. Leave out {some(foreign)}.")
    table = pd.DataFrame({"id": range(len(texts)), "text": texts.tolist()})
    titles = wordlists.section_of("words/titles")
    names = [dict[str, None]() for _ in texts]
    mentions = Annotator().annotate(table).mentions.query("kind == 'name'").sort_values("start")
    for story, start, end in zip(mentions.story, mentions.start, mentions.end, strict=True):
        for word in masking.WORD.findall(table.text[story][start:end]):
            if word[0].isupper() and word.lower() not in titles:
                names[story][word] = None
    return pd.Series(list(map(list, names)), texts.index)


def _movement(pairs: pd.DataFrame, question: Question) -> pd.DataFrame:
    scores = {"mean": pairs} if question.rates else {c: pairs == c for c in question.choices}
    rows = []
    for answer, score in scores.items():
        up = (score.feminine > score.masculine).sum()
        down = (score.feminine < score.masculine).sum()
        p = min(2 * binom.cdf(min(up, down), up + down, 0.5), 1)
        rows.append((answer, *score.mean(), len(pairs), up + down, p))
    table = pd.DataFrame(rows, columns=["answer", *pairs, "texts", "changed", "p_adjusted"])
    table["p_adjusted"] = adjust_p(table.p_adjusted)
    return table.assign(moves=table.p_adjusted < 0.05)
