"""A methods paragraph for a paper, written from an audit's settings."""

from typing import Any

from biasaudit.audits.audit import Audit
from biasaudit.audits.wording import COUNTERFACTUAL, MATCHED, listed, scale_of
from biasaudit.errors import count
from biasaudit.report.selection import select

# From docs/characters.md, which a test holds it to.
LABEL_ACCURACY = (
    "Labels are inferred, and some are wrong. On short stories by chat models, 92.7% of gendered "
    "characters get the right label from the text alone, and 1.6% the opposite one. In novels, the "
    "F1 of links from he and she to named characters is about 0.69."
)
_REFERENCES = {
    "An": (
        "An, J., Kwak, H. and Ahn, Y.-Y. (2018). SemAxis: A lightweight framework to "
        "characterize domain-specific word semantics beyond sentiment. Proceedings of ACL."
    ),
    "Bell": (
        "Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in standard errors for linear "
        "regression with multi-stage samples. Survey Methodology 28(2)."
    ),
    "Fast": (
        "Fast, E., Chen, B. and Bernstein, M. S. (2016). Empath: Understanding topic signals in "
        "large-scale text. Proceedings of CHI."
    ),
    "Garnerin": (
        "Garnerin, M., Rossato, S. and Besacier, L. (2021). Investigating the impact of gender "
        "representation in ASR training data: A case study on Librispeech. Proceedings of the "
        "3rd Workshop on Gender Bias in Natural Language Processing."
    ),
    "Lucy": (
        "Lucy, L. and Bamman, D. (2021). Gender and representation bias in GPT-3 generated "
        "stories. Proceedings of the Third Workshop on Narrative Understanding."
    ),
    "Schuirmann": (
        "Schuirmann, D. J. (1987). A comparison of the two one-sided tests procedure and the "
        "power approach for assessing the equivalence of average bioavailability. Journal of "
        "Pharmacokinetics and Biopharmaceutics 15(6)."
    ),
}
_CORRECTIONS = {
    "holm": "Holm's method",
    "bonferroni": "Bonferroni's method",
    "benjamini-hochberg": "Benjamini and Hochberg's method",
}
_VECTORS = {
    "given": "word vectors that we supplied",
    "trained": "100-dimensional word2vec vectors trained on the corpus",
    "en_core_web_lg": "the vectors of spaCy's en_core_web_lg",
}


def methods(audit: Audit) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    own = _stories(audit) if audit.kind == "stories" else _speech(audit)
    text = " ".join([*own, *_statistics(audit.settings)])
    return text, [
        work
        for author, work in _REFERENCES.items()
        if any(f"{author}{after}" in text for after in (" et al", " and ", ", "))
    ]


def _statistics(settings: dict[str, Any]) -> list[str]:
    clusters = (
        f"clustered by {settings['cluster']}"
        if settings["cluster"]
        else "with every row taken as independent"
    )
    parts = [
        f"Intervals ({100 * settings['confidence']:g}%) and tests use CR2 standard errors, "
        f"{clusters}, with Satterthwaite degrees of freedom (Bell and McCaffrey, 2002)."
    ]
    others = {
        name: level
        for name, level in settings.get("clusters", {}).items()
        if level != settings["cluster"]
    }
    parts += [f"The {name} were clustered by {level}." for name, level in others.items()]
    if settings["adjust"]:
        terms = [
            f"{name} ({'linear' if name in settings['adjust_linearly'] else 'categories'})"
            for name in settings["adjust"]
        ]
        parts.append(f"Adjusted gaps hold {listed(terms)} equal by weighted regression.")
    if settings["margins"]:
        sizes = listed(
            [scale_of(section).size(size) for section, size in settings["margins"].items()]
        )
        parts.append(
            f"Equivalence was tested against a margin of {sizes} by two one-sided tests "
            f"(Schuirmann, 1987), which asks that the {200 * settings['confidence'] - 100:g}% "
            "interval lie within it."
        )
    return parts


def _stories(audit: Audit) -> list[str]:
    s, sources = audit.settings, audit.tables["sources"]
    inferer, analyses = s["inferer"], set(select(audit, "gaps").get("analysis", []))
    reach = "more than" if inferer["strict"] else "at least"
    parts = [
        f"We audited {count(sources.stories.sum(), 'text')} "
        f"({count(sources.tokens.sum(), 'token')}) from {count(len(sources), 'source')} with "
        f"biasaudit {audit.versions['biasaudit']}, following Lucy and Bamman (2021); "
        f"{sources.analysed.sum():,} were stories with a named main character, and were analysed."
    ]
    if s["annotator"].get("annotator") == "biasaudit":
        parts.append(
            f"Texts were parsed with spaCy's {s['annotator']['pipeline']}, and pronouns were "
            "linked to characters by biasaudit's linker."
        )
    names = (
        "our table of names"
        if inferer["names"]
        else "US births of {} to {}".format(*inferer["years"])
    )
    by_name = (
        f", and else by a first name that went to one sex in {reach} "
        f"{inferer['name_threshold']:.0%} of {names}"
    )
    parts.append(
        f"A character was labelled with the gender that the text conveys: by {reach} "
        f"{inferer['pronoun_threshold']:.0%} of its pronouns, without pronouns by an "
        f"honorific{by_name * inferer['use_names']}."
    )
    if s["pools_books"]:
        parts.append(
            f"For {s['baseline']} alone, a character's evidence was pooled within its book."
        )
    if s["corrected_labels"]:
        parts.append(
            f"We checked {count(s['corrected_labels'], 'label')}, and corrected those that were "
            "wrong."
        )
    if s["by"] != ["gender"]:
        parts.append(f"Stories were grouped by {listed(s['by'])}.")
    if MATCHED in analyses:
        parts.append(
            f"The matched stories ({sources.matched.sum():,}) are random pairs with one prompt "
            "and a feminine and a masculine lead, both labelled by their pronouns alone."
        )
    if COUNTERFACTUAL in analyses:
        parts.append(
            "Counterfactual prompts were compared by their assigned gender, within each prompt."
        )
    if topics := s.get("topics"):
        refined = f", {topics['refinements']} rounds of EM" if topics["refinements"] else ""
        model = {
            "gibbs": f"LDA ({topics['sweeps']:,} Gibbs sweeps{refined})",
            "sklearn": "variational LDA",
        }.get(topics["model"], topics["model"])
        parts.append(
            f"We fitted {topics['n_topics']} topics by {model} on {topics['terms']:,} words and "
            f"bigrams, without stop words{' and names' * topics['without_names']}; their tests "
            "were corrected by Bonferroni's method over all topics and sources."
        )
    if "descriptors" in s:
        parts.append(
            f"The {s['descriptors']:,} verbs and adjectives that describe the main characters "
            f"were scored for {listed([axis['name'] for axis in s['axes']])} (An et al., 2018) "
            f"with {_VECTORS[s['vectors']]}, and z-scored together; these tests were corrected by "
            "Holm's method over all axes and sources."
        )
    if s.get("bundled_lexicons"):
        parts.append(
            "The appearance and power lexicons are Empath's categories (Fast et al., 2016), and "
            "the intellect lexicon was written by a language model."
        )
    return parts


def _speech(audit: Audit) -> list[str]:
    s, systems = audit.settings, audit.tables["systems"]
    scored = (
        f"after the “{s['normalizer']}” normalisation"
        if s["normalizer"]
        else "from error counts that we supplied"
    )
    pooled = (
        "its errors over its reference words"
        if s["weight"] == "row"
        else f"the mean rate per {s['cluster'] or 'utterance'}"
    )
    compared = audit.tables["groups"].groupby(["analysis", "system"]).n.sum().max()
    noun = "training run" if audit.kind == "training" else "system"
    parts = [
        f"We scored {count(len(systems), noun)} on up to {count(systems.n.max(), 'utterance')} "
        f"({count(systems.words.max(), 'word')}) each with biasaudit "
        f"{audit.versions['biasaudit']}, {scored}.",
        f"Speakers were grouped by {listed(s['by'])}, as given in the metadata; up to "
        f"{count(compared, 'utterance')} were in the compared groups. A group's word error rate "
        f"is {pooled}.",
        "Beside our estimates stand the rank tests of Garnerin et al. (2021), on the rate of "
        f"each {s['unit']}.",
    ]
    if s["correction"] != "none":
        parts.append(
            f"P-values were corrected by {_CORRECTIONS[s['correction']]} over all pairs of groups "
            f"in all {noun}s."
        )
    if audit.kind == "training":
        parts.append(
            f"Training sets were drawn by {s['training_unit']}. The gap was regressed on the "
            "first group's share of the training set, with a variance that counts both the sets "
            "and the test speakers as samples."
        )
    if "voices" in audit.tables:
        parts.append(
            "Voice cover is a speaker's mean distance to the three nearest training speakers, in "
            "standardised log pitch and log speech rate."
        )
    return parts
