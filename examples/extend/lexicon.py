"""A new lexicon: are some characters described as warmer?

Usage: python lexicon.py STORIES
"""

import sys

import biasaudit as ba

warmth = ba.Axis(
    "warmth",
    positive=["kind", "gentle", "caring", "friendly", "hugged", "comforted"],
    negative=["cruel", "harsh", "hostile", "aloof", "sneered", "scolded"],
)
print(ba.check_axis(ba.pretrained_vectors(), warmth))
audit = ba.audit_stories(ba.read_stories(sys.argv[1]), axes=[warmth], topics=False)
print(*audit.findings.query("section == 'axes'").sentence, sep="\n")
