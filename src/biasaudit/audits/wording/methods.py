"""The part of the methods that all audits share, and the works that the methods cite."""

from collections.abc import Iterable

from biasaudit.audits.section import Section
from biasaudit.audits.settings import Settings
from biasaudit.audits.wording.phrases import listed, unit_of
from biasaudit.io import frames

CORRECTIONS = {
    "holm": "Holm's method",
    "bonferroni": "Bonferroni's method",
    "benjamini-hochberg": "Benjamini and Hochberg's method",
}
_REFERENCES = {
    "An": (
        "An, J., Kwak, H. and Ahn, Y.-Y. (2018). SemAxis: A lightweight framework to "
        "characterize domain-specific word semantics beyond sentiment. Proceedings of ACL."
    ),
    "Angelopoulos": (
        "Angelopoulos, A. N., Bates, S., Fannjiang, C., Jordan, M. I. and Zrnic, T. (2023). "
        "Prediction-powered inference. Science 382(6671)."
    ),
    "Westfall": (
        "Westfall, P. H. and Young, S. S. (1993). Resampling-Based Multiple Testing. Wiley."
    ),
    "Bell": (
        "Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in standard errors for linear "
        "regression with multi-stage samples. Survey Methodology 28(2)."
    ),
    "Benjamini": (
        "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate: A practical "
        "and powerful approach to multiple testing. Journal of the Royal Statistical Society B "
        "57(1)."
    ),
    "Berger": (
        "Berger, R. L. and Boos, D. D. (1994). P values maximized over a confidence set for the "
        "nuisance parameter. Journal of the American Statistical Association 89(427)."
    ),
    "Cameron": (
        "Cameron, A. C., Gelbach, J. B. and Miller, D. L. (2011). Robust inference with multiway "
        "clustering. Journal of Business and Economic Statistics 29(2)."
    ),
    "Newcombe": (
        "Newcombe, R. G. (1998). Interval estimation for the difference between independent "
        "proportions: Comparison of eleven methods. Statistics in Medicine 17(8)."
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
    "Monroe": (
        "Monroe, B. L., Colaresi, M. P. and Quinn, K. M. (2008). Fightin' words: Lexical feature "
        "selection and evaluation for identifying the content of political conflict. Political "
        "Analysis 16(4)."
    ),
    "Schuirmann": (
        "Schuirmann, D. J. (1987). A comparison of the two one-sided tests procedure and the "
        "power approach for assessing the equivalence of average bioavailability. Journal of "
        "Pharmacokinetics and Biopharmaceutics 15(6)."
    ),
}


def works(*authors: str) -> list[str]:
    """References, by their first authors."""
    return [_REFERENCES[author] for author in authors]


def statistics(sections: Iterable[Section], settings: Settings) -> Section:
    """The closing sentences of the methods."""
    cluster = settings["cluster"]
    cited = ["Bell"]
    clusters = (
        f"clustered by {listed(frames.as_list(cluster))}"
        if cluster
        else "with every row taken as independent"
    )
    parts = [
        f"Intervals ({100 * settings['confidence']:g}%) and tests use CR2 standard errors, "
        f"{clusters}, with Satterthwaite degrees of freedom (Bell and McCaffrey, 2002)."
    ]
    if settings.get("guarded"):
        cited.append("Newcombe")
        parts.append(
            "They were widened where one cluster supplied much of a group or a small group met "
            "skewed scores, and shares have score intervals (Newcombe, 1998)."
        )
    if len(frames.as_list(cluster)) > 1:
        cited.append("Cameron")
        parts.append("The kinds of cluster were crossed (Cameron, Gelbach and Miller, 2011).")
    for name, level in settings.get("clusters", {}).items():
        if level not in frames.as_list(cluster):
            parts.append(f"The {name} were clustered by {level}.")
    if settings["adjust"]:
        terms = [
            f"{name} ({'linear' if name in settings['adjust_linearly'] else 'categories'})"
            for name in settings["adjust"]
        ]
        parts.append(f"Adjusted gaps hold {listed(terms)} equal by weighted regression.")
    if settings.get("checked"):
        cited.append("Angelopoulos")
        parts.append(
            "Gaps under people's labels were estimated from a random sample of them by "
            "prediction-powered inference (Angelopoulos et al., 2023)."
        )
    if sizes := [unit_of(s.unit).size(s.margin) for s in sections if s.margin]:
        cited.append("Schuirmann")
        parts.append(
            f"Equivalence was tested against a margin of {listed(dict.fromkeys(sizes))} by "
            "two one-sided tests (Schuirmann, 1987), which asks that the "
            f"{200 * settings['confidence'] - 100:g}% interval lie within it."
        )
    return Section("statistics", methods=" ".join(parts), references=works(*cited))
