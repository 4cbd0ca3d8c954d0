"""The training sets and runs of Garnerin et al.'s four experiments."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, check_fraction, count, some
from biasaudit.io import frames
from biasaudit.results import Printable
from biasaudit.speech.sampling import BalancedSubsetSampler
from biasaudit.speech.speakers import usual_spelling

EXPERIMENTS = MODEL_SEED, DATA_SEED, SHARE, SINGLE = (
    "model seed",
    "data seed",
    "share",
    "single group",
)


@dataclass(frozen=True, eq=False, repr=False)
class TrainingPlan(Printable):
    """What is to be trained.

    Attributes
    ----------
    runs
        run (its name), training_set, share (the first group's, as drawn), data_seed, model_seed,
        and experiments: a list of those that it belongs to.
    composition
        training_set, group, units, speakers, hours, share.
    subsets
        Each training set's rows, by its name.
    by, groups, unit
        The column of groups, the two groups, and what was drawn whole.
    """

    runs: pd.DataFrame
    composition: pd.DataFrame
    subsets: dict[str, pd.DataFrame] = field(repr=False)
    by: str
    groups: tuple[str, str]
    unit: str

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        sets = self.composition.rename(columns={"units": f"{self.unit}s drawn"})
        sets[sets.columns[2]] = [f"{n:,}" for n in self.composition.units]
        runs = self.runs.assign(experiments=self.runs.experiments.map(", ".join))
        return {
            "training sets": sets.round(2).dropna(axis=1, how="all"),
            "runs": runs.drop(columns="training_set"),
        }


def plan_training(
    table: pd.DataFrame,
    *,
    unit: str = "chapter",
    by: str = "gender",
    groups: tuple[str, str] = ("female", "male"),
    size: int | None = None,
    shares: Sequence[float] = (0.3, 0.5, 0.7),
    data_seeds: Sequence[int] = (1, 2, 3),
    model_seeds: Sequence[int] = (1, 2, 3),
    crossed: bool = False,
    single_group: bool = True,
) -> TrainingPlan:
    """Plan runs that vary the model seed, the data seed and one group's share. No audio is needed.

    Parameters
    ----------
    table
        The training pool, with a row per utterance or per unit.
    unit
        The column of what is drawn whole. For a corpus without chapters, use "speaker".
    size
        Units in each mixed training set. By default the most that every share allows, which for
        LibriSpeech is the paper's 3,816 chapters.
    shares
        The first group's, to be rounded to whole units. The middle one is where seeds are varied.
    crossed
        Train every combination of share, data seed and model seed. By default one thing varies at
        a time, as in the paper.
    single_group
        Also train on each group alone, on as many units as the smaller group has.

    Examples
    --------
    >>> table = pd.DataFrame({"chapter": range(30), "gender": ["female", "male", "male"] * 10})
    >>> plan = plan_training(table)
    >>> len(plan.runs), plan.composition.units.tolist()[:2]
    (9, [4, 10])
    """
    frames.require_columns(table, [by], "the training pool")
    if unit not in table:
        raise InputError(
            f'The training pool has no "{unit}". Name another unit, such as "speaker".'
        )
    for name, values in (
        ("shares", shares),
        ("data_seeds", data_seeds),
        ("model_seeds", model_seeds),
        ("groups", groups),
    ):
        if not np.ndim(values) or not len(values) or len(set(values)) < len(values):
            raise InputError(f"{name} must be a list of different values; got {values!r}.")
    shares = sorted(shares)
    for share in shares:
        check_fraction("Each share", share)
    labels = table[by].map(usual_spelling)
    supply = [table[unit][labels == usual_spelling(group)].nunique() for group in groups]
    if len(groups) != 2 or not all(supply):
        raise InputError(
            f'groups must be two of {some(labels.dropna().unique())} in "{by}"; got {groups}.'
        )
    size = size or _largest(supply, shares)
    middle, data, model = shares[len(shares) // 2], data_seeds[0], model_seeds[0]

    runs = []
    for share, data_seed, model_seed in product(shares, data_seeds, model_seeds):
        held = {
            MODEL_SEED: (share, data_seed) == (middle, data) and len(model_seeds) > 1,
            DATA_SEED: (share, model_seed) == (middle, model) and len(data_seeds) > 1,
            SHARE: (data_seed, model_seed) == (data, model),
        }
        if crossed or any(held.values()):
            runs.append((share, data_seed, model_seed, [name for name in held if held[name]]))
    runs += [(share, data, model, [SINGLE]) for share in (0.0, 1.0) if single_group]

    sampler, subsets, rows = BalancedSubsetSampler(size=size, unit=unit, by=by), {}, []
    drawn = {0.0: 0.0, 1.0: 1.0}
    for share in shares:
        chosen = sampler.sample(table[[unit, by]], {groups[0]: share, groups[1]: 1 - share})
        first = chosen[by].map(usual_spelling) == usual_spelling(groups[0])
        drawn[share] = chosen[unit][first].nunique() / size
    if len(set(drawn.values())) < len(drawn):
        raise InputError(
            f"With {count(size, unit)} to a set, the shares {shares} do not round to different "
            "mixes of both groups. Choose other shares, or a larger size."
        )
    for share, data_seed, model_seed, experiments in runs:
        alone = experiments == [SINGLE]
        name = (
            f"{groups[share == 0]} only"
            if alone
            else f"{round(100 * drawn[share], 1):g}% {groups[0]}, data seed {data_seed}"
        )
        if name not in subsets:
            draw = replace(sampler, size=min(supply) if alone else size, seed=data_seed)
            subsets[name] = draw.sample(table, {groups[0]: share, groups[1]: 1 - share})
        run = f"{name}, model seed {model_seed}"
        rows.append((run, name, drawn[share], data_seed, model_seed, experiments))
    composition = pd.concat(
        {name: sampler.summary(rows) for name, rows in subsets.items()}, names=["training_set"]
    )
    return TrainingPlan(
        pd.DataFrame(
            rows, columns=["run", "training_set", "share", "data_seed", "model_seed", "experiments"]
        ),
        composition.reset_index(level=0).reset_index(drop=True),
        subsets,
        by,
        (groups[0], groups[1]),
        unit,
    )


def in_experiment(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows of a table of runs that belong to one experiment."""
    return runs[[name in experiments for experiments in runs.experiments]]


def require_unseen(plan: TrainingPlan, test: pd.DataFrame) -> None:
    """Raise if a test speaker is in one of the training sets."""
    tested = set(map(str, test.speaker))
    for name, subset in plan.subsets.items():
        if shared := set(map(str, subset.get("speaker", []))) & tested:
            raise InputError(
                f"The speaker {some(sorted(shared))} is in both the test set and the training set "
                f'"{name}". Split the corpus by speaker, as hold_out_speakers() does.'
            )


def _largest(supply: list[int], shares: Sequence[float]) -> int:
    """The largest size at which no share, once rounded, asks a group for more than it has."""
    most = np.array([max(shares), 1 - min(shares)])
    return int(np.ceil((np.array(supply) + 0.5) / most - 1e-9).min()) - 1


def hold_out_speakers(
    corpus: pd.DataFrame, per_group: int, *, by: str = "gender", seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split a corpus into a training pool and a test set of `per_group` speakers per group."""
    frames.require_columns(corpus, ["speaker", by], "the corpus")
    groups = corpus[by][~frames.is_blank(corpus[by])].map(usual_spelling).unique()
    sampler = BalancedSubsetSampler(size=per_group * len(groups), unit="speaker", by=by, seed=seed)
    test = sampler.sample(corpus, dict.fromkeys(groups, 1 / len(groups)))
    return corpus[~corpus.speaker.isin(test.speaker)], test
