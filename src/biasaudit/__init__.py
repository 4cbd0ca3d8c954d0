"""Measure gender and other group bias in generated stories and in speech recognition.

Start with one of these::

    import biasaudit as ba

    audit = ba.audit_stories(ba.read_stories("stories.jsonl"))
    audit = ba.audit_asr(ba.read_utterances("utterances.csv"), by="gender")
    audit = ba.audit_table(table, ["score"], by="gender", cluster="writer")

    print(audit)  # the answer in a few sentences
    ba.write_report(audit, "out")  # a page, with every table and figure beside it

An audit is made of primitives that also work alone: `GenderInferer`, `TraitScorer`, `TopicDelta`,
`SemAxisScorer`, `WERComparator`, `BalancedSubsetSampler` and `compare_groups`. A `Measure` adds a
score of your own. ``dir(biasaudit)`` lists the public names, each of which loads on first use.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
