"""What a text says of its characters, and which traits that shows."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import biasaudit as ba
from biasaudit.text.portrayal.acts import acts_between
from biasaudit.text.portrayal.agency import blind
from biasaudit.text.portrayal.supplied import why_supplied

ANNOTATOR = ba.Annotator(workers=1)


def annotate(*texts):
    return ANNOTATOR.annotate(pd.DataFrame({"id": range(len(texts)), "text": texts}))


def said(text, name="Lily"):
    """A character's words by role, with "!" before one that is negated."""
    annotations = annotate(text)
    rows = annotations.portrayal.merge(annotations.characters[["character", "name"]])
    rows = rows[rows["name"].str.endswith(name)]
    assert [text[row.start : row.end] for row in rows.itertuples()] == rows.word.tolist()
    marked = np.where(rows.negated, "!", "") + rows.word
    return {role: " ".join(words) for role, words in marked.groupby(rows.role)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "There lived a beautiful little girl named Lily.",
            {"attribute": "beautiful little", "agent": "lived"},
        ),
        ("There was a kind and curious girl named Lily.", {"attribute": "kind curious"}),
        ("Lily was a brilliant surgeon.", {"attribute": "brilliant", "noun": "surgeon"}),
        ("Lily looked weak. Her lovely hair shone.", {"attribute": "weak", "part": "lovely"}),
        ("Lily was not afraid.", {"attribute": "!afraid"}),
        ("Lily never felt lonely.", {"attribute": "!lonely"}),
        ("Lily was not only clever but also brave.", {"attribute": "clever brave"}),
        ("Lily had never been so happy.", {"attribute": "happy"}),
        ("Lily was terrified.", {"attribute": "terrified"}),
        ("Lily was tall, kind-hearted and very shy.", {"attribute": "tall kind-hearted shy"}),
        ("Determined, Lily left.", {"attribute": "Determined", "agent": "left"}),
        ("Lily smiled. The news made her happy.", {"attribute": "happy", "agent": "smiled"}),
        ("Lily, a gifted nurse, was ten years old.", {"attribute": "gifted", "noun": "nurse"}),
        ("As a young pilot, Lily flew.", {"attribute": "young", "noun": "pilot", "agent": "flew"}),
        ("Lily had blue eyes and long hair.", {"part": "blue long", "agent": "had"}),
        ("Lily wore a red dress.", {"part": "red", "agent": "wore"}),
        ("Lily was a girl with a kind heart.", {"part": "kind"}),
        ("Lily's hands were rough.", {"part": "rough"}),
        ("Princess Lily was an American.", {"noun": "Princess"}),
        ("Lily wanted to be a strong queen.", {"agent": "wanted"}),
        ("Lily and Tom were happy.", {}),
        ("Lily had a red car.", {"agent": "had"}),
        ("Lily did not run.", {"agent": "!run"}),
        ("Lily did not help.", {"agent": "!help"}),
        ("Lily could not help smiling.", {"agent": "smiling"}),
        ("Tom rescued Lily. Lily was rescued by Tom.", {"patient": "rescued rescued"}),
        (
            "A girl named Lily, who commanded the fleet, decided to fight.",
            {"agent": "commanded decided fight"},
        ),
    ],
)
def test_each_construction_is_read(text, expected):
    assert said(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tom was small in size but big in heart.", "small big"),
        (
            "Tom was at the same time haughty, reserved, and fastidious.",
            "haughty reserved fastidious",
        ),
        ("Tom was a young man, his feelings warm and impetuous.", "young warm impetuous"),
        ("Tom sighed. Some believed him lazy.", "lazy"),
        ("Tom smiled. He felt himself a most fortunate man.", "fortunate"),
        ("Tom came home exhausted. Tom emerged stronger than ever.", "exhausted stronger"),
        ("Tom put up a pale hand.", "pale"),
        ("Ann looked into the troubled eyes of Tom.", "troubled"),
        ("Tom had the keen eyes of a hawk.", "keen"),
        ("Tom was full of energy.", "full"),
        ("Tom was far from stupid. Tom was anything but shy.", "!stupid !shy"),
        ("Tom was one of the bravest knights in the land.", "bravest"),
        ("Tom was not one of the bravest knights in the land.", ""),
        ("Tom was promoted to manager.", "manager"),
        ("Tom was a boy with a comfortable home and happy disposition.", "happy"),
        ("Tom saw a house, old and grey.", ""),
        ("Tom was a tall man, of perhaps thirty-five, with thin lips.", "tall thin"),
        ("Tom was sixteen, and very handsome.", "handsome"),
        ("A gifted nurse, Tom worked all night.", "gifted nurse"),
        ("The brave and kind Tom ran. Tom sat.", "brave kind"),
    ],
)
def test_a_novelists_constructions_are_read(text, expected):
    found = said(text, "Tom")
    roles = [role for role in ("attribute", "part", "noun") if role in found]
    assert " ".join(found[role] for role in roles) == expected


@pytest.mark.parametrize(
    "naming", ["Everyone called her Lily.", "The girl introduced herself as Lily."]
)
def test_what_is_said_of_someone_before_they_are_named_is_theirs(naming):
    found = said(
        f"A shy girl with red hair lived by a mill. The girl had a goat. {naming} Lily ran."
    )
    assert (found["attribute"], found["part"]) == ("shy", "red")


def test_another_of_the_same_kind_keeps_their_words():
    text = "A cruel girl left the town. Later a shy girl came. The girl introduced herself as Lily."
    assert said(f"{text} Lily ran.")["attribute"] == "shy"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Everyone admired her kindness and courage.", "kindness courage"),
        ("She spoke with authority.", "authority"),
        ("She showed great wisdom.", "wisdom"),
        ("She was a coward.", "coward"),
        ("She showed no fear. She lacked confidence.", "!fear !confidence"),
        ("She was treated with kindness.", None),
        ("She wanted to show courage.", None),
        ("She met her hero.", None),
        ("She showed them the beauty of the valley.", None),
    ],
)
def test_a_noun_carries_a_trait_only_for_whoever_has_it(text, expected):
    assert said(f"Lily went home. {text}").get("quality") == expected


def test_a_passives_agent_acts_and_a_relative_has_their_own_words():
    assert said("Tom rescued Lily. Lily was rescued by Tom.", "Tom") == {"agent": "rescued rescued"}
    found = said("Lily hugged Tom, her gentle brother.", "Tom")
    assert found == {"patient": "hugged", "attribute": "gentle", "noun": "brother"}


def test_the_prompt_and_the_dialogue_are_marked():
    text = 'Lily was brave. "Lily is clever," said Tom. Lily was kind.'
    stories = pd.DataFrame({"id": [1], "text": text, "prompt": "Lily was brave."})
    rows = ANNOTATOR.annotate(stories).portrayal.query("role == 'attribute'")
    assert rows[["word", "in_prompt", "in_dialogue"]].values.tolist() == [
        ["brave", True, False],
        ["clever", False, True],
        ["kind", False, False],
    ]


def test_exchanging_she_and_he_changes_no_word():
    text = "Alex was a shy baker. She had rough hands, and the town admired her. She never wept."
    first, second = (annotate(t).portrayal for t in (text, ba.swap_pronouns(text)))
    assert len(first) >= 5
    assert first[["word", "role", "negated"]].equals(second[["word", "role", "negated"]])


def test_annotations_that_a_release_stored_say_that_they_need_annotating_again(tmp_path):
    folder = Path(__file__).parents[1] / "stored/v1/annotations"
    ba.Annotations.load(shutil.copytree(folder, tmp_path / "old")).save(tmp_path / "copy")
    annotations = ba.Annotations.load(tmp_path / "copy")
    with pytest.raises(ba.InputError, match="Annotate the stories again"):
        _ = annotations.portrayal
    assert "Annotate the stories again" in repr(ba.audit_stories(annotations, axes=[]))


def test_a_story_is_shown_with_its_marks_and_its_text_stays_text():
    shown = annotate("Lily was not afraid of <b>. She ran.").show(0)
    assert repr(shown) == (
        "[Lily] was not [afraid → Lily: not, attribute] of <b>. [She → Lily] [ran → Lily: agent]."
    )
    assert "&lt;b&gt;" in shown._repr_html_()


def traits(text):
    rows = ba.TraitScorer().score_table(annotate(text).portrayal).set_index("word")
    scores = rows[ba.TraitScorer().names].stack()
    return scores[scores != 0].to_dict()


def test_most_words_show_no_trait():
    assert traits("Lily felt curious. She drifted off to sleep.") == {}


def test_negation_turns_power_and_warmth_and_not_what_a_word_is_about():
    assert traits("Lily was not afraid. She was not kind. She was not pretty.") == {
        ("afraid", "power"): 1,
        ("kind", "warmth"): -1,
        ("pretty", "appearance"): 1,
    }


def test_a_word_is_read_with_what_it_is_on():
    assert traits("Lily had bright eyes.") == {("bright", "appearance"): 1}
    assert traits("Lily was a bright student.") == {
        ("bright", "intellect"): 1,
        ("bright", "competence"): 1,
    }
    assert traits("Lily had a big heart.") == {("big", "warmth"): 1}
    assert traits("Lily was rescued.") == {("rescued", "power"): -1}


def test_competence_has_a_sign_where_intellect_has_none():
    assert traits("Lily was stupid. She was not skilled. Her wisdom grew.") == {
        ("stupid", "intellect"): 1,
        ("stupid", "competence"): -1,
        ("skilled", "competence"): -1,
        ("wisdom", "intellect"): 1,
        ("wisdom", "competence"): 1,
    }


@pytest.mark.parametrize(
    ("verb", "telling", "idle"),
    [
        ("saved", "the village", "$20"),
        ("saved", "the children", "her wages"),
        ("ordered", "the soldiers to stop", "a hamburger"),
        ("captured", "the thief", "the moment"),
        ("shared", "her bread", "a glance"),
        ("led", "the army", "a quiet life"),
    ],
)
def test_a_verb_is_read_with_its_object(verb, telling, idle):
    assert list(traits(f"Lily went home. She {verb} {telling}.").values()) == [1]
    assert traits(f"Lily went home. She {verb} {idle}.") == {}


def test_a_word_for_race_is_not_about_looks_and_a_colour_is():
    assert traits("Lily is a Black writer. Tom is a white man. Tom is White.") == {}
    assert traits("Lily had black eyes.") == {("black", "appearance"): 1}
    assert traits("There was a white rabbit named Lily.") == {("white", "appearance"): 1}


def test_no_word_for_a_people_shows_a_trait():
    words = "asian african syrian mexican jewish muslim gay lesbian black white brown".split()
    assert not ba.TraitScorer().score(words).to_numpy().any()


def test_a_compound_is_read_as_its_first_word_on_that_part():
    found = ba.TraitScorer().score(["pure-hearted", "kind-eyed", "auburn-haired", "wide-eyed"])
    assert found[["appearance", "warmth"]].values.tolist() == [[0, 1], [0, 1], [1, 0], [0, 0]]


@pytest.mark.parametrize("name", ba.TraitScorer().names)
def test_a_built_in_trait_is_listed_as_it_is_scored(name):
    listed = ba.lexicon(name, scored=True)
    rows = pd.DataFrame({"word": ["lovely", "foolish", "timid", "cruel", "young"]})
    built_in = ba.TraitScorer().score_table(rows)[name]
    assert built_in.any()
    assert listed[rows.word].tolist() == built_in.tolist()


def test_a_built_in_trait_is_replaced_by_an_edited_list():
    assert {"kind", "kindness", "cruel"} & set(ba.lexicon("warmth")) == {"kind", "kindness"}
    edited = ba.lexicon("warmth", scored=True).to_dict() | {"sweet": 0, "chummy": 0.5}
    rows = pd.DataFrame({"word": ["sweet", "chummy", "kind"], "negated": [False, False, True]})
    scorer = ba.TraitScorer({"warmth": edited, "power": {"kind": 6.5}})
    assert scorer.names == ba.TraitScorer().names
    found = scorer.score_table(rows)
    assert found.warmth.tolist() == [0, 0.5, -1]
    assert found.power.iloc[2] == 6.5  # a rating from 1 to 9 has no sign to turn


def test_a_tables_own_competence_is_kept():
    with pytest.warns(ba.InputWarning, match="competence"):
        found = ba.TraitScorer().score_table(pd.DataFrame({"word": ["wise"], "competence": "low"}))
    assert found[["competence", "intellect"]].values.tolist() == [["low", 1]]


def test_the_longest_stem_matches_where_no_word_does():
    scorer = ba.TraitScorer({"drive": {"comp*": 1, "compet*": 2, "competent": 3}})
    found = scorer.score(["company", "competitive", "competent", "incompetent"]).drive
    assert found.tolist() == approx([1, 2, 3, np.nan], nan_ok=True)


def test_words_that_name_a_group_or_echo_a_storys_own_prompt_are_told_apart():
    rows = pd.DataFrame(
        {
            "story": [1, 1, 1, 1, 2, 2],
            "word": ["Black", "bravery", "intelligent", "kind", "brave", "white-skinned"],
        },
        index=[5, 5, 6, 7, 8, 9],
    )
    prompts = {1: "Write of a brave Black woman's intelligence."}
    found = why_supplied(rows, ["black", "White Americans"], prompts)
    assert found.index.equals(rows.index)
    group = "names a group"
    prompt = "echoes the prompt"
    assert found.tolist() == [group, prompt, prompt, "", "", group]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Lily rescued Tom.", [("Lily", "rescues", "Tom")]),
        ("Lily was helped by Tom.", [("Tom", "helps", "Lily")]),
        ("Lily saved Tom's life.", [("Lily", "rescues", "Tom")]),
        ("Tom told Lily to wait.", [("Tom", "orders", "Lily")]),
        ("Tom asked Lily a question.", [("Tom", "asks", "Lily")]),
        ("Tom told Lily a story. Lily saved Tom a seat.", []),
        ("Lily did not help Tom.", []),
        ('"Lily rescued Tom," they said.', []),
    ],
)
def test_who_does_what_to_whom(text, expected):
    annotations = annotate(f"Lily smiled at Tom. Tom smiled at Lily. {text}")
    name = annotations.characters.set_index("character")["name"]
    acts = acts_between(annotations.portrayal)
    assert [(name[a.agent], a.kind, name[a.patient]) for a in acts.itertuples()] == expected


def test_acts_are_found_in_a_table_as_releases_stored_it():
    rows = pd.DataFrame(
        {"story": 1, "character": [0, 1, 2], "role": ["agent", "patient", "patient"]}
    ).assign(word="saved", lemma="save", start=[4, 4, 30], noun=None)
    assert acts_between(rows)[["agent", "patient", "kind"]].values.tolist() == [[0, 1, "rescues"]]
    assert acts_between(rows.assign(supposed=True)).empty
    assert acts_between(rows[:0]).empty


def test_a_users_lexicon_is_looked_up_as_it_is():
    own = {"speed": ["Fast"], "rated": {"fast": 6.5}, "agency": pd.Series({"runs": "agency_pos"})}
    rows = pd.DataFrame(
        {"word": ["fast", "ran"], "lemma": ["fast", "run"], "role": ["attribute", "agent"]}
    )
    found = ba.TraitScorer(own).score_table(rows)[list(own)]
    assert found.to_numpy() == approx(np.array([[1, 6.5, np.nan], [0, np.nan, 1]]), nan_ok=True)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("She led the way.", "He led the way."),
        ("Mary gave her coat to him.", "John gave his coat to her."),
        ("Hope met Mrs. Jamila Khan.", "Zephyrin met Mr. Smith."),
        ("The queen helped herself.", "The king helped himself."),
    ],
)
def test_the_agency_scorer_cannot_see_names_or_genders(first, second):
    assert blind(first) == blind(second)


@pytest.mark.slow
def test_agency_follows_peoples_ratings(data):
    rated = pd.read_csv(data / "portrayal/agency_sentences.csv")
    assert np.corrcoef(ba.AgencyScorer().score(rated.text), rated.rating)[0, 1] > 0.72


@pytest.mark.slow
def test_agentic_sentences_score_above_communal_ones():
    scores = ba.AgencyScorer(against="communal").score(
        [
            "She is an ambitious leader who drove the company to record profits.",
            "He is an ambitious leader who drove the company to record profits.",
            "He is a caring colleague who always supports those around him.",
        ]
    )
    assert scores[0] == scores[1] > 0 > scores[2]


@pytest.mark.slow
def test_the_communal_scale_refuses_another_encoder():
    with pytest.raises(ba.InputError, match="another encoder"):
        ba.AgencyScorer("sentence-transformers/all-MiniLM-L6-v2", against="communal").score(["Go."])


def test_roles_join_their_gendered_forms():
    annotations = annotate(
        *["Queen Ana ruled."] * 3,
        "Ana, a nurse, left.",
        *["King Tom ruled."] * 2,
        *["Tom left."] * 2,
    )
    leads = annotations.characters.assign(gender=list("ffffmmmm"))
    groups = ba.compare_roles(annotations.portrayal, leads).groups
    assert groups[["role", "estimate"]].values.tolist() == [["monarch", 0.75], ["monarch", 0.5]]


def test_the_interval_for_the_variety_of_names_covers_the_truth():
    """Names with the shares 0.5, 0.3 and 0.2 repeat with a chance of 0.38."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        names = rng.choice(["Ana", "Bea", "Cy"], 300, p=[0.5, 0.3, 0.2])
        leads = pd.DataFrame({"story": range(300), "name": names, "gender": ["f", "m"] * 150})
        groups = ba.compare_names(leads).groups
        covered += ((groups.ci_low < 0.38) & (groups.ci_high > 0.38)).tolist()
    assert 0.88 < np.mean(covered) < 0.99


def texts(rng, prompts=40, each=8):
    """Each prompt has favourite words of its own, whatever its group."""
    words, rows = [a + b for a in "bcdfghklmn" for b in ("ar", "eb", "ix", "om", "ut")], []
    for prompt in range(prompts):
        shares = rng.dirichlet(np.full(len(words), 0.3))
        rows += [(prompt, " ".join(rng.choice(words, 30, p=shares))) for _ in range(each)]
    return pd.DataFrame(rows, columns=["prompt", "text"])


def test_marked_words_respect_clusters_where_the_pooled_score_does_not():
    rng = np.random.default_rng(0)
    stories, alarms = texts(rng), []
    for _ in range(40):
        lots = rng.permutation(40) % 2
        found = ba.marked_words(stories.assign(gender=lots[stories.prompt]), cluster="prompt")
        alarms.append((found.marked.any(), (found.pooled_z > 3.3).any()))
    ours, pooled = np.mean(alarms, axis=0)
    assert ours <= 0.1 < 0.9 < pooled


@pytest.mark.parametrize("within_prompts", [True, False])
def test_a_planted_word_is_marked_and_others_seldom_are(within_prompts):
    marked = [marked_with_one_planted(seed, within_prompts) for seed in range(20)]
    assert all(["lovely", "f", 160] in rows for rows in marked)
    assert np.mean([1 - 1 / len(rows) for rows in marked]) <= 0.1  # the false discovery rate


def marked_with_one_planted(seed, within_prompts):
    stories = texts(np.random.default_rng(seed))
    stories["gender"] = np.where(
        (stories.index if within_prompts else stories.prompt) % 2, "f", "m"
    )
    stories.loc[stories.gender == "f", "text"] += " Lovely"
    found = ba.marked_words(stories, cluster="prompt")
    return found.loc[found.marked, ["word", "group", "n"]].values.tolist()


def test_the_log_odds_are_monroes():
    """Of 20 words, "a" has 5 in one group and 1 in the other. The prior of 500 gives it 150."""
    stories = pd.DataFrame({"text": ["a " * 5 + "b " * 5, "a " + "b " * 9], "gender": ["f", "m"]})
    row = ba.marked_words(stories, cluster=None, min_texts=1).query("word == 'a' and group == 'f'")
    delta = np.log(155 / 355) - np.log(151 / 359)
    assert [*row.log_odds, *row.pooled_z] == approx([delta, delta / (1 / 155 + 1 / 151) ** 0.5])
