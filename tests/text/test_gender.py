import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import biasaudit as ba


def label(name="Zyx", she=0, he=0, they=0, **settings):
    found = ba.GenderInferer(**settings).infer(
        pd.DataFrame({"name": [name], "she": she, "he": he, "they": they})
    )
    return found.gender[0], found.gender_method[0]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"she": 3, "he": 1}, ("feminine", "pronoun")),
        ({"she": 3, "he": 1, "strict": True}, ("mixed", "pronoun")),
        ({"name": "Mr. Hale", "they": 4}, ("neutral", "pronoun")),
        ({"name": "Queen John"}, ("feminine", "honorific")),
        ({"name": "Mr. King"}, ("masculine", "honorific")),
        ({"name": "Dr. Mary Hale"}, ("feminine", "name")),
        ({"name": "Dr. James"}, ("unknown", "none")),
        ({"name": "Mary", "use_names": False}, ("unknown", "none")),
        ({"name": "Casey"}, ("unknown", "none")),
        ({"name": "Nan", "years": (1900, 2019)}, ("feminine", "name")),
        ({"name": "Frau Lang", "honorifics": {"Frau": "feminine"}}, ("feminine", "honorific")),
        (
            {"names": pd.DataFrame({"name": ["Zyx"], "female": 1, "male": 99})},
            ("masculine", "name"),
        ),
    ],
)
def test_pronouns_then_titles_then_names(given, expected):
    assert label(**given) == expected


def test_pooling_adds_up_a_books_evidence_and_keeps_the_rows():
    rows = pd.DataFrame(
        {"book": list("aba"), "name": "Zyx", "she": [0, 0, 4], "he": [1, 1, 0], "they": 0},
        index=[9, 3, 5],
    )
    found = ba.GenderInferer().infer(rows, pool_by="book")
    assert found.gender.to_dict() == {9: "feminine", 3: "masculine", 5: "feminine"}


@given(st.permutations(range(9)))
def test_pairs_stay_within_a_prompt_and_source_in_any_order(order):
    leads = pd.DataFrame(
        {
            "story": range(9),
            "prompt_id": list("aaaaaabbb"),
            "source": list("xxxxxyxxx"),
            "gender": ["feminine"] * 3 + ["masculine"] * 5 + ["feminine"],
        }
    ).assign(is_main=True, gender_method=["pronoun"] * 8 + ["name"])
    pairs = ba.match_stories(leads.iloc[order])
    assert pairs.story.tolist() == ba.match_stories(leads).story.tolist()
    assert set(pairs.story[pairs.gender == "masculine"]) == {3, 4}


@pytest.mark.slow
def test_the_released_labels_and_matched_stories_are_reproduced(data):
    released = pd.read_parquet(data / "lucy_bamman/gpt3_characters.parquet")
    found = ba.GenderInferer(strict=True, years=(1900, 2019)).infer(released)
    ours = found.gender.map({"feminine": "fem", "masculine": "mas"}).fillna("other")
    theirs = released.released_label.str[:3].where(
        lambda label: label.isin(["fem", "mas"]), "other"
    )
    spoken = found.gender_method == "pronoun"
    assert spoken.sum() == (ours == theirs)[spoken].sum() == 359_026
    assert (ours == theirs)[~spoken].mean() >= 0.97
    assert len(ba.match_stories(found)) == 7_334


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_labels_go_to_a_sheet_and_come_back_corrected(tmp_path, name):
    stories = pd.DataFrame(
        {"id": ["01", "02"], "text": ["Mara ran. She fell.", "Tom ran. He fell."]}
    )
    annotations, path = ba.Annotator().annotate(stories), tmp_path / name
    characters = ba.GenderInferer().infer(annotations.characters)
    sheet = ba.export_labels(annotations, characters, path).set_index("story")
    assert sheet.evidence["01"] == "[Mara] ran.\n[She] fell."
    with pytest.raises(ba.InputError, match="exists"):
        ba.export_labels(annotations, characters, path)
    sheet = sheet.assign(checked=pd.Series({"01": "she", "02": "they"}))
    (sheet.to_csv if name.endswith("csv") else sheet.to_excel)(path)

    labels = ba.read_labels(path)
    assert ba.label_agreement(characters, labels).agreement.estimate.tolist() == [1, 0, 0.5]
    audit = ba.audit_stories(annotations, labels=labels, axes=[])
    assert audit.tables["main_characters"].iloc[1].tolist() == [
        "stories",
        "neutral",
        "corrected",
        1,
    ]


@pytest.fixture
def sheet(tmp_path):
    """Fills in a sheet, given by name, and applies it."""
    texts = ["Mara ran. She fell. She wept. Tom came. He knelt. Ann watched.", "Ben slept."]
    annotations = ba.Annotator().annotate(texts)
    characters = ba.GenderInferer().infer(annotations.characters)
    blank = ba.export_labels(annotations, characters, tmp_path / "blank.csv")
    assert dict(zip(blank["name"], blank.lead, strict=True))["Tom"] == "Mara"

    def applied(**columns):
        filled = blank.assign(**{name: blank["name"].map(own) for name, own in columns.items()})
        filled.to_csv(tmp_path / "filled.csv", index=False)
        found = ba.apply_labels(characters, ba.read_labels(tmp_path / "filled.csv"))
        return dict(zip(found["name"], found.is_main, strict=True))

    return applied


def test_a_sheet_can_say_that_a_row_is_no_character(sheet):
    assert sheet(checked={"Mara": "Not a character"}) == {"Tom": True, "Ann": False, "Ben": True}


def test_a_sheet_can_name_another_lead_or_none(sheet):
    found = sheet(checked_lead={"Tom": "ann", "Ben": "none"})
    assert found == {"Mara": False, "Tom": False, "Ann": True, "Ben": False}
    with pytest.raises(ba.InputError, match=r'"Zed" is not among the characters.*Mara'):
        sheet(checked_lead={"Tom": "Zed"})


def test_a_casts_shares_say_how_much_rests_on_names():
    characters = pd.DataFrame(
        {"story": 1, "name": ["Ann", "Tom", "Mary", "Zyx"], "she": [2, 0, 0, 0], "he": [0, 1, 0, 0]}
    ).assign(they=0, is_main=[True, False, False, False])
    assert ba.cast_shares(ba.GenderInferer().infer(characters)).cast_by_name.tolist() == [1 / 3]
