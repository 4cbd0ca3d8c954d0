"""What the page says of the tables that every measure adds rows to."""

from biasaudit.audits.section import TableSpec
from biasaudit.audits.wording.phrases import unit_of


def shared(unit: str, plan_for: float) -> list[TableSpec]:
    return [
        TableSpec("groups", "Estimates"),
        TableSpec(
            "gaps",
            "Gaps",
            "Intervals are not adjusted for multiplicity. “Detectable” is the smallest gap that "
            "this sample would find four times in five.",
        ),
        TableSpec(
            "differences",
            "Gaps between gaps",
            "Paired where the two share clusters. The adjusted p-values cover the rows of one "
            "analysis.",
        ),
        TableSpec("overall", "Do the groups differ at all?"),
        TableSpec(
            "worst",
            "The worst group",
            "Its interval is widened to hold for all groups at once. The data cannot tell it from "
            "its rivals.",
        ),
        TableSpec("interactions", "Does one column's gap depend on the other?"),
        TableSpec("trends", "The slope for one unit of the number"),
        TableSpec(
            "checked_gaps",
            "Gaps under your checked labels",
            "The intervals count the labels' errors. They hold if the checked items are a random "
            "sample.",
        ),
        TableSpec(
            "expected", "Each group against its known figure", percent=["expected"] * (unit == "%")
        ),
        TableSpec(
            "analysed",
            "How many items were analysed",
            "“Known” says whether the items' group is known.",
        ),
        TableSpec(
            "published",
            "The paper's test",
            "It counts every row as independent, and so can report gaps that are not there. It is "
            "here for comparison only.",
        ),
        TableSpec(
            "drop_one",
            "Without any one cluster",
            "Each gap was estimated again without each cluster that was tried. “Low” and “high” "
            "are the ends of what that gave.",
        ),
        TableSpec("sensitivity", "Under other choices"),
        TableSpec(
            "plan",
            "How large a study would be needed",
            f"The clusters that would detect a gap of {unit_of(unit).size(plan_for)} four "
            "times in five, at the 5% level, if it were the only question.",
        ),
    ]
