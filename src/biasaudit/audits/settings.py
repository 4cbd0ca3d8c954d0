"""The record of how an audit was made, as `Audit.settings` has it."""

from collections.abc import Sequence
from typing import Any, TypedDict


class Settings(TypedDict, total=False):
    """The entries that the methods are written from. An audit adds its other arguments."""

    by: list[str]
    groups: Sequence[Any]
    cluster: str | list[str] | None
    guarded: bool  # against awkward data, as since release 0.3
    clusters: dict[str, str]  # of each analysis
    adjust: list[str]
    adjust_linearly: list[str]
    leading: str  # the analysis
    baseline: str | None
    confidence: float
    correction: str
    weight: str
    checked: list[str]
    margins: dict[str, float]
    plan_for: float
    # Of stories
    annotator: dict[str, Any]
    inferer: dict[str, Any]
    pools_books: bool
    corrected_labels: int
    topics: dict[str, Any]
    vectors: str
    bundled_lexicons: bool
    axes: list[dict[str, Any]]
    descriptors: int
    # Of speech
    normalizer: str | None
    tokens: str
    unit: str
    training_unit: str
