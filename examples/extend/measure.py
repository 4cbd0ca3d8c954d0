"""A measure of your own: how much of a story is dialogue? Usage: python measure.py STORIES OUT"""

import sys

import biasaudit as ba


def share_quoted(stories):
    quoted = stories.text.str.findall(r'["“][^"“”]*["”]').str.join("")
    return quoted.str.len() / stories.text.str.len()


quoted = ba.Measure(
    "quoted",
    share_quoted,
    title="Share of the text in quotation marks",
    unit="%",
    margin=0.05,
    methods="Dialogue was measured as the share of characters within double quotation marks.",
)
audit = ba.audit_stories(ba.read_stories(sys.argv[1]), measures=[quoted])
print(audit)
print(ba.write_report(audit, sys.argv[2]))
