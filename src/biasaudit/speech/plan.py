"""The training sets and runs of Garnerin et al.'s four experiments, and of other methods."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.io import folders, frames, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import warn
from biasaudit.results import Printable
from biasaudit.speech.sampling import BalancedSubsetSampler, capped, hours_of, with_durations
from biasaudit.speech.speakers import usual_spelling

_FILE = "plan.json"
_OWNER = folders.Owner("plan", [_FILE])
_HOURS_MOVE = 0.02  # of their mean, from the lowest share to the highest
EXPERIMENTS = MODEL_SEED, DATA_SEED, SHARE, SINGLE = (
    "model seed",
    "data seed",
    "share",
    "single group",
)
SEED = "seed"  # both seeds vary together
UNTUNED = "untuned"  # the system that a pretrained model is before any run
_GENDERS = ("female", "male")


@dataclass(frozen=True, eq=False, repr=False)
class TrainingPlan(Printable):
    """What is to be trained.

    Attributes
    ----------
    runs
        run (its name), training_set, share (the first group's, as drawn), data_seed, model_seed,
        and experiments: a list of those that it belongs to. A plan with methods also has method.
    composition
        training_set, group, units, speakers, hours, share.
    subsets
        Each training set's rows, by its name.
    by, groups, unit
        The column of groups, the groups, and what was drawn whole.
    cut
        Where the column's numbers were cut into the two groups, if they were.
    """

    runs: pd.DataFrame
    composition: pd.DataFrame
    subsets: dict[str, pd.DataFrame] = field(repr=False)
    by: str
    groups: tuple[str, ...]
    unit: str
    cut: float | None = None

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        sets = self.composition.rename(columns={"units": f"{self.unit}s drawn"})
        sets[sets.columns[2]] = [f"{n:,}" for n in self.composition.units]
        runs = self.runs.assign(experiments=self.runs.experiments.map(", ".join))
        return {
            "training sets": sets.round(2).dropna(axis=1, how="all"),
            "runs": runs.drop(columns="training_set"),
            "caution": confound(self, self.runs),
        }

    def save(self, folder: PathLike) -> None:
        """Write the plan to a folder, with the rows of each training set.

        Parameters
        ----------
        folder
            The folder to write to. It is made if need be, and no file of yours is replaced.
        """
        record: dict[str, Any] = {
            "by": self.by,
            "groups": self.groups,
            "unit": self.unit,
            "cut": self.cut,
            "sets": list(self.subsets),
        }
        record |= {
            name: storage.table_record(getattr(self, name)) for name in ("runs", "composition")
        }
        with folders.replacing(Path(folder), _OWNER) as scratch:
            storage.write_json("plan", record, scratch / _FILE)
            for number, rows in enumerate(self.subsets.values()):
                storage.write_parquet(rows, scratch / f"training-set-{number}.parquet")

    @classmethod
    def load(cls, folder: PathLike) -> "TrainingPlan":
        """Open the plan that `save` wrote to a folder.

        Parameters
        ----------
        folder
            The folder to read.

        Returns
        -------
        TrainingPlan
            The plan, with its training sets.
        """
        record = storage.read_json("plan", Path(folder, _FILE))
        subsets = {
            name: storage.read_parquet(Path(folder, f"training-set-{number}.parquet"))
            for number, name in enumerate(record["sets"])
        }
        runs, composition = (storage.table_from(record[name]) for name in ("runs", "composition"))
        about = (record["by"], tuple(record["groups"]), record["unit"], record.get("cut"))
        return cls(runs, composition, subsets, *about)


def confound(plan: TrainingPlan, runs: pd.DataFrame) -> str:
    """A sentence on how the hours of these runs' mixed sets move with the share, if they do."""
    shares = of_one_size(runs).groupby("training_set").share.first()
    hours = plan.composition.groupby("training_set").hours.sum(min_count=1)[shares.index]
    if shares.nunique() < 2 or hours.isna().any():
        return ""
    first, last = np.polyval(np.polyfit(shares, hours, 1), [shares.min(), shares.max()])
    if abs(last - first) <= _HOURS_MOVE * hours.mean():
        return ""
    return (
        f"The hours of training {'rise' if last > first else 'fall'} with the share, from "
        f"{first:.3g} to {last:.3g}, so an effect of the share cannot be told from one of hours. "
        "To hold them equal, plan by hours, with units that are small enough."
    )


class _Run(NamedTuple):
    share: float
    data_seed: int
    model_seed: int
    experiments: list[str]


def plan_training(
    table: pd.DataFrame,
    *,
    unit: str = "chapter",
    by: str = "gender",
    groups: Sequence[str] = _GENDERS,
    cut: float | None = None,
    size: int | None = None,
    hours: float | None = None,
    max_speaker_hours: float | None = None,
    shares: Sequence[float] = (0.3, 0.5, 0.7),
    data_seeds: Sequence[int] = (1, 2, 3),
    model_seeds: Sequence[int] = (1, 2, 3),
    seeds: Sequence[int] | None = None,
    methods: Sequence[str] | None = None,
    method_share: float | None = None,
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
    by, groups
        The column of groups, and two or more of them. The first one's share is varied, and the
        others share the rest equally. A column that holds no genders has its own values by default.
    cut
        For a column of numbers: the first group is below this, and the second is the rest. They
        are named as in "under 16" and "16 and over", unless `groups` names them.
    size
        Units in each mixed training set. By default the most that every share allows, which for
        LibriSpeech is the paper's 3,816 chapters.
    hours
        Hours in each training set instead. Groups whose units differ in length need this, or the
        hours would move with the share.
    max_speaker_hours
        Use no more than this of any one speaker.
    data_seeds, model_seeds
        For drawing the training sets, and for training on them.
    seeds
        Instead of those two: every share is run once with each of these, which both draws the set
        and trains on it. No other plan tells as much about the share for so few runs.
    shares
        The first group's, to be rounded to whole units. The middle one is where seeds are varied.
        0 and 1 are runs on one group, with as much data as the others.
    methods
        Ways to train, such as "plain", "equal groups" and "group DRO" of `TransformersTrainer`.
        The first is used for every run. The others repeat its runs, on the same sets and seeds.
    method_share
        The one share at which they do. By default it is the middle one, or every one if `crossed`.
    crossed
        Train every combination of share, data seed and model seed. By default one thing varies at
        a time, as in the paper.
    single_group
        Also train on each group alone, on as many units as the smallest group has; or on `hours`,
        if it has that many. A group that `shares` leaves alone is not trained on again.

    Returns
    -------
    TrainingPlan
        For `run_training`, or for `write_manifest` if you train elsewhere.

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
    if tuple(groups) == _GENDERS:
        groups = _groups_in(table[by], cut)
    if cut is not None:
        table = table.assign(**{by: _sides(table[by], cut, groups)})
    if seeds is not None:
        data_seeds = model_seeds = seeds
    for name, values in (
        ("shares", shares),
        ("data_seeds" if seeds is None else "seeds", data_seeds),
        ("model_seeds", model_seeds),
        ("groups", groups),
        ("methods", methods or [""]),
    ):
        if not np.ndim(values) or not len(values) or len(set(values)) < len(values):
            raise InputError(f"{name} must be a list of different values; got {values!r}.")
    shares = sorted(shares)
    if not 0 <= shares[0] <= shares[-1] <= 1:
        raise InputError(f"Each share must be a fraction between 0 and 1; got {shares}.")
    if method_share not in (None, *shares):
        raise InputError(f"method_share must be one of the shares {shares}; got {method_share}.")
    if hours or max_speaker_hours:
        table = with_durations(table)
    table = capped(table, max_speaker_hours, unit)
    members = [table[table[by].map(usual_spelling) == usual_spelling(group)] for group in groups]
    if len(groups) < 2 or not all(map(len, members)):
        raise InputError(
            f'groups must be two or more of {some(table[by].dropna().unique())} in "{by}"; '
            f"got {groups}."
        )
    supply = [rows[unit].nunique() for rows in members]
    size = size or (None if hours else _largest(supply, shares))
    mixed = BalancedSubsetSampler(size=size, hours=hours, unit=unit, by=by)
    middle = shares[len(shares) // 2]
    if seeds is None:
        runs = _mixed_runs(shares, data_seeds, model_seeds, crossed=crossed)
    else:
        runs = [
            _Run(share, seed, seed, [SEED] * (share == middle) + [SHARE] * (seed == seeds[0]))
            for share, seed in product(shares, seeds)
        ]
    subsets, rows = _draw(table, mixed, groups, runs)
    if method_share is None and not crossed:
        method_share = middle
    repeated = [at for at, run in enumerate(runs) if method_share in (None, run.share)]
    if hours:
        alone = replace(mixed, hours=min(hours, *(hours_of(own).sum() for own in members)))
    else:
        alone = replace(mixed, size=min(supply))
    for group in [*groups[1:], groups[0]] if single_group else []:
        name = f"{group} only"
        run = _Run(float(group == groups[0]), data_seeds[0], model_seeds[0], [SINGLE])
        if f"{name}, data seed {run.data_seed}" not in subsets:
            subsets[name] = replace(alone, seed=run.data_seed).sample(table, {group: 1})
            rows.append((f"{name}, model seed {run.model_seed}", name, *run))
    planned = pd.DataFrame(rows, columns=["run", "training_set", *_Run._fields])
    composition = pd.concat(
        {name: mixed.summary(own) for name, own in subsets.items()}, names=["training_set"]
    )
    plan = TrainingPlan(
        _with_methods(planned, methods, repeated) if methods else planned,
        composition.reset_index(level=0).reset_index(drop=True),
        subsets,
        by,
        tuple(groups),
        unit,
        cut,
    )
    if caution := confound(plan, plan.runs):
        warn(caution)
    return plan


def _groups_in(column: pd.Series, cut: float | None) -> Sequence[str]:
    """The groups of a column for which none were named."""
    if cut is not None:
        return f"under {cut:g}", f"{cut:g} and over"
    labels = frames.in_order(column[~frames.is_blank(column)].map(usual_spelling).unique())
    if pd.api.types.is_numeric_dtype(column) and len(labels) > 2:
        raise InputError(f'"{column.name}" is a number. Give a cut, or the groups to compare.')
    return _GENDERS if column.name == "gender" or set(_GENDERS) <= set(labels) else labels


def _sides(column: pd.Series, cut: float, groups: Sequence[str]) -> pd.Series:
    """Each number's side of the cut. A cell that already names its side stays."""
    if len(groups) != 2:
        raise InputError(f"A cut makes two groups; got {groups}.")
    named = column.isin(groups)
    numbers = frames.require_numbers(column.mask(named).to_frame(), column.name)
    sides = pd.Series(np.where(numbers < cut, *groups), column.index)
    return sides.mask(np.isnan(numbers), column.to_numpy(object))


def _with_methods(runs: pd.DataFrame, methods: Sequence[str], repeated: list[int]) -> pd.DataFrame:
    """Each further method repeats some runs, and is in none of the paper's experiments."""
    again = runs.iloc[repeated].assign(experiments=lambda rows: rows.run.map(lambda _: []))
    others = [again.assign(run=again.run + f", {name}", method=name) for name in methods[1:]]
    return pd.concat([runs.assign(method=methods[0]), *others], ignore_index=True)


def _mixed_runs(
    shares: list[float], data_seeds: Sequence[int], model_seeds: Sequence[int], *, crossed: bool
) -> list[_Run]:
    middle = shares[len(shares) // 2]
    data = data_seeds[0]
    model = model_seeds[0]
    runs = []
    for share, data_seed, model_seed in product(shares, data_seeds, model_seeds):
        held = {
            MODEL_SEED: (share, data_seed) == (middle, data) and len(model_seeds) > 1,
            DATA_SEED: (share, model_seed) == (middle, model) and len(data_seeds) > 1,
            SHARE: (data_seed, model_seed) == (data, model),
        }
        if crossed or any(held.values()):
            runs.append(_Run(share, data_seed, model_seed, [name for name in held if held[name]]))
    return runs


def _draw(
    table: pd.DataFrame, sampler: BalancedSubsetSampler, groups: Sequence[str], runs: list[_Run]
) -> tuple[dict[str, pd.DataFrame], list[tuple[Any, ...]]]:
    """The runs' training sets by name, and their rows of the plan, with the shares as drawn."""
    drawn = {}
    subsets = {}
    rows = []
    for share, seed in dict.fromkeys((run.share, run.data_seed) for run in runs):
        wanted = {groups[0]: share} | dict.fromkeys(groups[1:], (1 - share) / len(groups[1:]))
        subset = replace(sampler, seed=seed).sample(table, wanted)
        summary = sampler.summary(subset)
        own = float(
            summary.share[summary.group.map(usual_spelling) == usual_spelling(groups[0])].sum()
        )
        present = [group for group in groups if wanted[group]]
        mix = f"{round(100 * own, 1):g}% {groups[0]}" if present[1:] else f"{present[0]} only"
        name = f"{mix}, data seed {seed}"
        if name in subsets or len(summary) < len(present):
            size = count(sampler.size, sampler.unit) if sampler.size else f"{sampler.hours:g} hours"
            raise InputError(
                f"With {size} to a set, the shares {sorted({run.share for run in runs})} "
                "do not round "
                "to different mixes of all the groups. Choose other shares, or a larger size."
            )
        drawn[share, seed] = (name, own)
        subsets[name] = subset
    for run in runs:
        name, share = drawn[run.share, run.data_seed]
        if SHARE in run.experiments and (share == 1 or (share, len(groups)) == (0, 2)):
            run.experiments.append(SINGLE)
        rows.append((f"{name}, model seed {run.model_seed}", name, *run._replace(share=share)))
    return subsets, rows


def in_experiment(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows of a table of runs that belong to one experiment."""
    return runs[[name in experiments for experiments in runs.experiments]]


def of_one_size(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs but those that `single_group` adds, whose sets have another size."""
    return runs[[list(experiments) != [SINGLE] for experiments in runs.experiments]]


def as_planned(plan: TrainingPlan, labels: pd.Series) -> pd.Series:
    """Labels under one spelling each. "M" is "male" only among genders, and not among ages."""
    if plan.cut is not None:
        return _sides(labels.rename(plan.by), plan.cut, plan.groups)
    spelt = {usual_spelling(group) for group in plan.groups}
    return (
        labels.map(usual_spelling) if plan.by == "gender" or {"female", "male"} <= spelt else labels
    )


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
    others = len(supply) - 1
    most = np.array([max(shares), *[(1 - min(shares)) / others] * others])
    if others > 1:  # any remainder may then be rounded up
        return int((np.array(supply) / most + 1e-9).min())
    return int(np.ceil((np.array(supply) + 0.5) / most - 1e-9).min()) - 1


def hold_out_speakers(
    corpus: pd.DataFrame,
    per_group: int,
    *,
    by: str = "gender",
    cut: float | None = None,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split a corpus into a training pool and a test set that share no speaker.

    Parameters
    ----------
    corpus
        The utterances, as `read_corpus` returns them.
    per_group
        How many speakers of each group the test set gets.
    by
        The column of groups.
    cut
        For a column of numbers: one group is below this, and the other is the rest.
    seed
        The seed of the random draws.

    Returns
    -------
    tuple
        The pool, and the test set.
    """
    frames.require_columns(corpus, ["speaker", by], "the corpus")
    labels = corpus[by] if cut is None else _sides(corpus[by], cut, _groups_in(corpus[by], cut))
    groups = labels[~frames.is_blank(labels)].map(usual_spelling).unique()
    sampler = BalancedSubsetSampler(size=per_group * len(groups), unit="speaker", by=by, seed=seed)
    drawn = sampler.sample(corpus.assign(**{by: labels}), dict.fromkeys(groups, 1 / len(groups)))
    held = corpus.speaker.isin(drawn.speaker)
    return corpus[~held], corpus[held]
