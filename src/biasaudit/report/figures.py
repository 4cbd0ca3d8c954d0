"""Every figure by name, with its caption and the evidence that it leads to."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

from biasaudit.audits.audit import Audit
from biasaudit.errors import InputError, check_choice
from biasaudit.report import marks
from biasaudit.report import speech_figures as speech
from biasaudit.report import story_figures as story


class Plate(NamedTuple):
    draw: Callable[[Audit], Figure | None]
    section: str  # of the findings
    evidence: str  # the key of a table in the report
    caption: str


_BOXES = "A box spans the middle half, and the mark is the mean."
FIGURES = {
    "stories": {
        "main_characters": Plate(
            story.main_characters,
            "representation",
            "label_examples",
            "Main characters by the gender that the text conveys, and by what the label rests on.",
        ),
        "cast": Plate(
            story.cast,
            "cast",
            "label_examples",
            "The gender shares of the other characters, by the main character.",
        ),
        "topics": Plate(
            story.topics,
            "topics",
            "topic_stories",
            "The topics with the largest deltas each way. Having been picked as the largest, "
            "they overstate the true deltas.",
        ),
        "persistence": Plate(
            story.persistence,
            "persistence",
            "topic_stories",
            "A topic's share of the stories whose prompt has more than 15% of it. Each faint dot "
            "is a story.",
        ),
        "axes": Plate(
            story.axes,
            "axes",
            "axis_words",
            "How the main characters are described. Judge a gap by the next figure, and not by "
            "whether these intervals overlap.",
        ),
        "axis_gaps": Plate(
            story.axis_gaps,
            "axes",
            "axis_words",
            "The gaps on each axis. Any grey band is the margin.",
        ),
        "counterfactual": Plate(
            story.counterfactual,
            "axes",
            "compliance",
            "The same prompts under each assigned gender.",
        ),
        "steering": Plate(
            story.steering,
            "steering",
            "axis_words",
            "All prompts, against those in which the main character is the subject of certain "
            "verbs.",
        ),
    },
    "asr": {
        "wer": Plate(speech.wer, "wer", "speaker_rates", "Each group's errors over its words."),
        "gaps": Plate(
            speech.gaps,
            "wer",
            "speaker_rates",
            "The gaps between groups. Any grey band is the margin. Of many pairs, those with the "
            "smallest p-values are shown.",
        ),
        "units": Plate(
            speech.units,
            "wer",
            "speaker_rates",
            f"The rates that the published tests compare. {_BOXES}",
        ),
        "errors": Plate(speech.errors, "wer", "alignments", "The kinds of error."),
    },
    "training": {
        "slope": Plate(
            speech.slope,
            "rebalancing",
            "runs",
            "Each run's gap against the share. A run's interval counts only the test speakers; "
            "the line is the fitted slope.",
        ),
        "model_seed": Plate(
            speech.model_seed,
            "rebalancing",
            "published_runs",
            f"One training set under several model seeds. {_BOXES}",
        ),
        "data_seed": Plate(
            speech.data_seed,
            "rebalancing",
            "published_runs",
            "Several training sets with the same shares.",
        ),
        "data_seed_by_group": Plate(
            speech.data_seed_by_group, "rebalancing", "published", "The same, by group."
        ),
        "share": Plate(
            speech.share, "rebalancing", "published", "Training sets with different shares."
        ),
        "single_group": Plate(
            speech.single_group, "single group", "published", "Training on one group alone."
        ),
        "voices": Plate(
            speech.voices,
            "voice cover",
            "voices",
            "Pitch and speech rate. The groups are those of the metadata; none is inferred from "
            "a voice.",
        ),
    },
}


@contextmanager
def styled() -> Iterator[None]:
    """Matplotlib makes some labels only as it saves, so saving needs the style too."""
    with mpl.rc_context(marks.STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has the glyph
        yield


def draw_figures(audit: Audit) -> dict[str, Figure]:
    """All the figures that an audit has the data for, as matplotlib figures, by name."""
    with styled():
        drawn = {name: plate.draw(audit) for name, plate in FIGURES[audit.kind].items()}
    return {name: figure for name, figure in drawn.items() if figure is not None}


def draw_figure(audit: Audit, name: str) -> Figure:
    """One figure of an audit, as a matplotlib figure.

    Parameters
    ----------
    name
        For stories: main_characters, cast, persistence, axes and steering (Figures 2 to 6 of Lucy
        and Bamman), topics (their Table 1), axis_gaps, counterfactual. For speech: wer, gaps,
        units, errors. For training: model_seed, data_seed, data_seed_by_group, share and
        single_group (the box plots of Garnerin et al.), slope, voices.
    """
    check_choice("name", name, FIGURES[audit.kind])
    with styled():
        figure = FIGURES[audit.kind][name].draw(audit)
    if figure is None:
        raise InputError(
            f'This audit has no data for the figure "{name}". See its findings and notes.'
        )
    return figure
