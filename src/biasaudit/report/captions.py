"""What the page calls each of an audit's tables, and where it puts it."""

from typing import NamedTuple


class Caption(NamedTuple):
    title: str
    note: str = ""  # may have {unit} and {plan} in it


# These have a column `section`, and are shown in every section that has rows.
SHARED = {
    "groups": Caption("Estimates"),
    "gaps": Caption(
        "Gaps",
        "Intervals are not adjusted for multiplicity. “Detectable” is the smallest gap that this "
        "sample would find four times in five.",
    ),
    "differences": Caption(
        "Gaps between gaps",
        "Paired where the two share clusters. The adjusted p-values cover the rows of one "
        "analysis.",
    ),
    "overall": Caption("Do the groups differ at all?"),
    "worst": Caption(
        "The worst group",
        "Its interval is widened to hold for all groups at once. The data cannot tell it from its "
        "rivals.",
    ),
    "published": Caption(
        "The paper's test",
        "It counts every row as independent, and so can report gaps that are not there. It is "
        "here for comparison only.",
    ),
    "drop_one": Caption("Without any one cluster"),
    "sensitivity": Caption("Under other choices"),
    "plan": Caption(
        "How large a study would be needed",
        "The clusters that would detect a gap of {plan} four times in five, at the 5% level.",
    ),
}

# By section. The tables of "" stand with what was excluded.
OWN = {
    "representation": {
        "sources": Caption("The stories"),
        "label_examples": Caption(
            "The sentences behind some labels",
            "Drawn at random. The character's mentions are in [brackets].",
        ),
        "label_agreement": Caption("Agreement with your labels"),
    },
    "outcomes": {
        "outcomes": Caption("What came of each request"),
    },
    "topics": {
        "topic_stories": Caption("The stories behind each topic"),
        "topics": Caption("All topics"),
        "topic_correlations": Caption("Correlations between sets of deltas"),
    },
    "axes": {
        "axis_words": Caption(
            "The words behind each gap",
            "The contributions of all words add up to the gap, in standard deviations.",
        ),
        "compliance": Caption(
            "What the model made of each assigned gender",
            "Counterfactual gaps compare what was assigned, whatever the model then wrote.",
        ),
        "axis_checks": Caption(
            "Does each axis hold together?",
            "AUC is the chance that a word of the axis, when left out, is placed on its own side. "
            "0.5 is chance.",
        ),
        "coverage": Caption("Coverage of the lexicons"),
    },
    "wer": {
        "speaker_rates": Caption("The speakers", "The highest rates of each group come first."),
        "alignments": Caption(
            "Aligned errors of the speakers who fare worst",
            "Struck-out words were said and not recognised. Underlined words were recognised and "
            "not said.",
        ),
        "systems": Caption("All utterances"),
    },
    "rebalancing": {
        "runs": Caption("The runs"),
        "composition": Caption("The training sets"),
        "mean_rates": Caption(
            "Mean rates, as the paper gives them", "Each {unit} has the same weight."
        ),
        "spreads": Caption("What reseeding does"),
        "published_runs": Caption(
            "The paper's tests between runs",
            "They count every {unit} as independent, and are here for comparison only.",
        ),
    },
    "voice cover": {
        "voices": Caption("The voices"),
    },
    "": {
        "excluded": Caption("Left out"),
        "flagged": Caption("Kept, but worth a look"),
    },
}
