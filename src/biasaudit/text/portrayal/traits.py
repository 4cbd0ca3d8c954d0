"""Which trait, if any, a word about a character shows."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.text.portrayal.senses import NOUN, QUALITY, VERB, sense_of, sense_of_adjective
from biasaudit.text.portrayal.senses import Traits as Traits
from biasaudit.text.portrayal.words import AGENT, PATIENT

Lexicon = Iterable[str] | Mapping[str, float] | pd.Series

_SIGNED = ("power", "warmth", "competence")
_SAP_LABELS = {"pos": 1, "agent": 1, "equal": 0, "neg": -1, "theme": -1}


class TraitScorer:
    """Score the words about characters for appearance, intellect, power, warmth and competence.

    A word is read with the noun that it is on, and a verb with its object: "bright" is about looks
    in "bright eyes" and about intellect in "a bright student", and it takes power to save a village
    but not to save $20. The senses are model-labelled, or were learned from such labels. `lexicon`
    lists them. A word that is not known shows no trait, and scores 0.

    Parameters
    ----------
    traits
        More traits, by name. One with the name of a built-in trait replaces it. A list of words
        scores 1 for those and 0 for others. A mapping or a Series from words to scores, such as
        people's ratings, is looked up as it is, and gives NaN for other words. It may hold the
        labels of Sap et al. (2017), such as "agency_pos". Each is matched by the word, then by its
        lemma, and then by a stem such as "compet*". A verb counts for its agent alone.

    Examples
    --------
    >>> TraitScorer().score(["gorgeous", "helpless", "stupid", "curious"])
              appearance  intellect  power  warmth  competence
    word
    gorgeous         1.0        0.0    0.0     0.0         0.0
    helpless         0.0        0.0   -1.0     0.0         0.0
    stupid           0.0        1.0    0.0     0.0        -1.0
    curious          0.0        0.0    0.0     0.0         0.0
    """

    def __init__(self, traits: Mapping[str, Lexicon] | None = None) -> None:
        self._own = {name: _scores_of(name, words) for name, words in (traits or {}).items()}

    def __repr__(self) -> str:
        return f"TraitScorer({', '.join(self.names)})"

    @property
    def names(self) -> list[str]:
        """The traits, which are the columns of the scores."""
        return list(dict.fromkeys([*Traits._fields, *self._own]))

    def score(self, words: Iterable[str]) -> pd.DataFrame:
        """Score some words, each taken as an adjective or a noun.

        Parameters
        ----------
        words
            The words to score.

        Returns
        -------
        DataFrame
            A row for each distinct word, and a column for each trait.
        """
        table = pd.DataFrame(
            {"word": list(dict.fromkeys([words] if isinstance(words, str) else words))}
        )
        return self.score_table(table).set_index("word")

    def score_table(self, portrayal: pd.DataFrame) -> pd.DataFrame:
        """The same rows, plus a column for each trait.

        Parameters
        ----------
        portrayal
            `Annotations.portrayal`, or any table with word and perhaps lemma, role, noun and
            negated.

        Returns
        -------
        DataFrame
            appearance and intellect are 1 where the word is about that, and else 0. power, warmth
            and competence run from -1 to 1, and negation turns their sign, as it does for a
            replacement within that range. A character whom a verb of power is done to, as in "was
            rescued", scores -1 on power.
        """
        frames.require_columns(portrayal, ["word"], "the portrayal")
        taken = [name for name in self.names if name in portrayal]
        if taken == ["competence"] and "competence" not in self._own:  # releases took such tables
            warn('The table\'s own column "competence" was kept. Rename it to get the trait.')
        elif taken:
            raise InputError(f"The table has a column {some(taken)} already. Drop or rename it.")
        given = (
            portrayal.reindex(columns=["word", "lemma", "role", "noun"]).astype(object).fillna("")
        )
        codes = given.groupby(list(given.columns), sort=False).ngroup().to_numpy()
        distinct = [
            tuple(str(cell).lower() for cell in row) for row in given.drop_duplicates().to_numpy()
        ]
        scores = pd.DataFrame(
            [_traits(*row) for row in distinct], columns=Traits._fields, dtype=float
        )
        for name, (lexicon, otherwise) in self._own.items():
            scores[name] = [_look_up(lexicon, otherwise, *row[:3]) for row in distinct]
        scores = scores.iloc[codes].set_axis(portrayal.index)
        if "negated" in portrayal:
            sign = np.where(portrayal.negated.eq(True), -1, 1)
            signed = [name for name in _SIGNED if self._runs_to_one(name)]
            scores[signed] = scores[signed].mul(sign, axis=0) + 0.0
        return pd.concat([portrayal, scores.drop(columns=taken)], axis=1)

    def _runs_to_one(self, name: str) -> bool:
        """Whether a trait has the built-in scale. A rating from 1 to 9 has no sign to turn."""
        return name not in self._own or all(abs(x) <= 1 for x in self._own[name][0].values())


def _traits(word: str, lemma: str, role: str, noun: str) -> Traits:
    if role in (AGENT, PATIENT):
        shown = sense_of(lemma or word, VERB, noun) or Traits()
        return shown if role == AGENT else Traits(power=-1 if shown.power > 0 else 0)
    if role in (NOUN, QUALITY):
        return sense_of(word, role) or Traits()
    as_a_noun = not role and (sense_of(word, NOUN) or sense_of(word, QUALITY))
    return as_a_noun or sense_of_adjective(lemma or word, noun) or Traits()


def _scores_of(name: str, lexicon: Lexicon) -> tuple[dict[str, float], float]:
    """Each word's score, and the score of any other word."""
    if isinstance(lexicon, str):
        raise InputError(f'"{name}" must be a list of words, or their scores. See read_lexicon().')
    if not isinstance(lexicon, Mapping | pd.Series):
        return dict.fromkeys((str(word).lower() for word in lexicon), 1), 0
    given = pd.Series(lexicon).dropna()
    values = given.map(lambda value: _SAP_LABELS.get(str(value).rpartition("_")[2], value))
    numbers = pd.Series(frames.require_numbers(values.to_frame(name), name))
    means = numbers.groupby(given.index.astype(str).str.lower()).mean()
    return dict(zip(map(str, means.index), means, strict=True)), np.nan


def _look_up(
    lexicon: dict[str, float], otherwise: float, word: str, lemma: str, role: str
) -> float:
    forms = [word, lemma, f"{lemma}s", f"{lemma}es"] if role == AGENT else [word, lemma]
    forms += [f"{word[:length]}*" for length in range(len(word), 0, -1)]
    found = (lexicon[form] for form in forms if form in lexicon and role != PATIENT)
    return next(found, otherwise)
