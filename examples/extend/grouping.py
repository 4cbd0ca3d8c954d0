"""A grouping other than gender: any column will do. Here it is how the lead is named.

Usage: python grouping.py STORIES
"""

import sys

import biasaudit as ba

annotations = ba.Annotator().annotate(ba.read_stories(sys.argv[1]))
leads = annotations.characters[annotations.characters.is_main]
titled = leads.aliases.map(lambda names: any(" " in name for name in names))
leads = leads.assign(naming=titled.map({True: "full name or title", False: "one name"}))

scorer = ba.SemAxisScorer(ba.pretrained_vectors(), ba.default_axes())
words = annotations.descriptors.merge(leads[["story", "character", "naming"]])
print(ba.compare_groups(scorer.score_table(words), "power", by="naming", cluster="story"))
