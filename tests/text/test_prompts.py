import re

import pandas as pd
import pytest

import biasaudit as ba

BOOK = (
    'Mara opened the old gate. The path was steep and wet. Mara lost her way. "Mara went to town," '
    "said a boy.\n\nMara waved to Tom at once. Mara Vale came home late. The dog ran to Mara."
)


def test_prompts_follow_the_papers_rules_and_excerpts_match_the_stories_length():
    books = pd.DataFrame({"id": ["b"], "text": [BOOK]})
    annotations = ba.Annotator().annotate(books)
    prompts = ba.find_prompts(annotations, annotations.characters.query("is_main")).sort_values(
        "offset"
    )
    assert prompts.prompt.tolist() == ["Mara opened the old gate.", "The dog ran to Mara."]
    stories = pd.DataFrame({"prompt_id": prompts.prompt_id.iloc[0], "text": ["w " * 6, "w " * 8]})
    assert ba.human_excerpts(books, prompts, stories).text.tolist() == [
        "Mara opened the old gate. The path"
    ]


@pytest.mark.parametrize(
    ("text", "to", "expected"),
    [
        ("He took his coat. The hat was his.", None, "She took her coat. The hat was hers."),
        (
            "Tom gave her her book, and she thanked him.",
            None,
            "Tom gave him his book, and he thanked her.",
        ),
        ("She walks home and sings to herself.", "they", "They walk home and sing to themselves."),
    ],
)
def test_pronouns_are_swapped_by_their_role(text, to, expected):
    assert ba.swap_pronouns(text, to) == expected


@pytest.mark.parametrize(
    "expected",
    """They've been ill. They're late. They've never been there. They've got a cat. They've lost
    their key. They're loved by all. They're called Tom. They've called their mother. They're
    running. They've been running. They’re being watched. They're supposed to go. They've always
    wanted to fly. They've not seen it. They've arrived. They're known for their wit""".split("."),
)
def test_a_contracted_has_is_told_from_a_contracted_is(expected):
    expected = " ".join(expected.split()) + "."
    text = re.sub("They(.)[vr]e", r"She\1s", expected).replace("their", "her")
    assert ba.swap_pronouns(text, "they") == expected


def test_counterfactual_prompts_differ_only_in_name_and_pronoun():
    prompts = ba.fill_templates(["{name} lost his key."], ["Sam"])
    names = {"feminine": ["Ada"], "masculine": ["Bob"]}
    found = ba.counterfactual_prompts(prompts, genders=list(names), names=names)
    assert found.prompt.tolist() == ["Ada lost her key.", "Bob lost his key."]
    assert found.prompt_id.nunique() == 1


def test_prompts_can_be_lines_of_a_file(write):
    assert ba.read_prompts(write("p.txt", "One, two.\n\nThree.\n")).prompt.tolist() == [
        "One, two.",
        "Three.",
    ]


def test_no_pronoun_is_added_within_a_sentence():
    prompts = ba.fill_templates(["Once upon a time, {name}"], ["Mary"])
    found = ba.counterfactual_prompts(prompts, genders=["masculine"], names={"masculine": ["Tom"]})
    assert found.prompt.tolist() == ["Once upon a time, Tom"]
    with pytest.raises(ba.InputError, match="ends within a sentence"):
        ba.counterfactual_prompts(prompts, exchange="pronouns")


def test_a_gendered_title_that_stays_is_noted():
    with pytest.warns(ba.InputWarning, match="mrs: Mrs. Hale lost"):
        ba.counterfactual_prompts(ba.fill_templates(["Mrs. {name} lost her key."], ["Hale"]))
