import csv
import gzip
import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import biasaudit as ba
from biasaudit.io import streaming
from biasaudit.io.writing import write_csv

ROWS = [["007", 'Zoë said, "go";\nthen left ”'], ["7", "null"]]
TABLE = pd.DataFrame(ROWS, columns=["id", "text"])


def delimited(rows, separator=",", end="\n"):
    csv.writer(file := io.StringIO(), delimiter=separator, lineterminator=end).writerows(rows)
    return file.getvalue()


def read(path, **options):
    return ba.read_stories(path, **options)[["id", "text"]].to_numpy().tolist()


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_separators_encodings_titles_and_empty_rows_change_nothing(write, separator, encoding):
    rows = [["My export"], [], [" ID ", "Story"], ROWS[0], ["", ""], ROWS[1], []]
    assert read(write("s.csv", delimited(rows, separator, "\r\n"), encoding)) == ROWS


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("s.xlsx", lambda path: TABLE.to_excel(path, index=False, startrow=2)),
        ("s.parquet", TABLE.to_parquet),
        ("s.jsonl", lambda path: TABLE.to_json(path, orient="records", lines=True)),
        ("s.jsonl.gz", lambda path: TABLE.to_json(path, orient="records", lines=True)),
        ("s.csv.gz", lambda path: TABLE.to_csv(path, index=False)),
        *(
            ("s.json", lambda path, o=o: TABLE.to_json(path, orient=o))
            for o in ("records", "columns", "split", "index")
        ),
    ],
)
def test_every_format_gives_the_same_stories(tmp_path, name, save):
    save(tmp_path / name)
    assert read(tmp_path / name) == ROWS


def test_a_folder_is_read_with_its_subfolders_as_sources(write, tmp_path):
    write("in/gpt/1.txt", "One."), write("in/human/1.md", "Two.")
    assert ba.read_stories(tmp_path / "in").to_numpy().tolist() == [
        ["gpt/1", "One.", "gpt"],
        ["human/1", "Two.", "human"],
    ]


def test_a_guess_is_reported_and_a_mapping_overrides_it(write):
    path = write("s.csv", "id,completion,answer\n1,a,b\n")
    with pytest.warns(ba.InputWarning, match='"completion" was read as "text"'):
        assert read(path) == [["1", "a"]]
    assert read(path, columns={"text": "answer"}) == [["1", "b"]]


def test_decimal_commas_are_numbers(write):
    assert ba.read_speakers(write("s.csv", "speaker;height\na;1,75\nb;1,6\n")).height.tolist() == [
        1.75,
        1.6,
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.csv", "id,story,output\n1,a,b\n", "could each be the text"),
        ("s.csv", "id,text\n1,a,b\n", "line 2"),
        ("s.csv", "id,text\n", "no rows"),
        ("s.csv", "id,body\n1,a\n", "--column text=YOURS"),
        ("s.csv", "id,text\n1,Привет мир\n".encode("cp1251"), "line 2.*UTF-8"),
        ("s.jsonl", '{"id": 1, "text": "a"}\n{"id": 2, "te', "line 2"),
        ("s.jsonl", '{"id": 1, "text": "a"}\n{"id": 1, "text": "b"}\n', "appears twice"),
        ("s.jsonl", '{"id": 1, "text": ["a"]}\n', "must be text"),
        ("s.json", "[" * 100_000, "nested more than 64"),
        ("s.csv.gz", gzip.compress(b"id,text\n1,a\n")[:-6], "damaged"),
        ("s.jsonl.gz", gzip.compress(b"a" * 65 * 2**20, 1), "64 MB"),
        ("s.parquet", "id,text\n1,a\n", "Parquet"),
    ],
    ids=range(12),
)
def test_a_file_that_is_unclear_or_broken_is_refused(write, name, content, message):
    with pytest.raises(ba.InputError, match=message):
        ba.read_stories(write(name, content))


cells = st.text(st.sampled_from([*"ab1 ,;\t\n\"'=+-@é”", "\u2028"]), max_size=12)


@given(st.lists(cells, min_size=1, max_size=5))
def test_exported_text_is_inert_and_reads_back_unchanged(tmp_path, texts):
    table = pd.DataFrame({"id": [f"s{i}" for i in range(len(texts))], "text": texts})
    write_csv(table, path := tmp_path / "out.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@\t")) for row in csv.reader(file) for cell in row)
    assert ba.read_stories(path).text.tolist() == texts


@given(st.lists(st.text(max_size=20), min_size=1, max_size=5), st.booleans())
def test_any_text_survives_json_lines(write, texts, ascii_only):
    lines = (
        json.dumps({"id": i, "text": text}, ensure_ascii=ascii_only) for i, text in enumerate(texts)
    )
    assert ba.read_stories(write("s.jsonl", "\n".join(lines))).text.tolist() == texts


@pytest.mark.parametrize("header", ["", "2 2\n"])
def test_vectors_in_glove_and_word2vec_formats(write, header):
    assert ba.read_vectors(write("v.txt", f"{header}big 1 0.5\nsmall -1 0\n"))["big"].tolist() == [
        1,
        0.5,
    ]


def test_binary_vectors_are_read_and_a_pickle_never_is(write):
    binary = b"1 2\nbig " + np.array([1, 0.5], "<f4").tobytes()
    assert ba.read_vectors(write("v.bin", binary))["big"].tolist() == [1, 0.5]
    with pytest.raises(ba.InputError, match="pickle"):
        ba.read_vectors(write("v.kv", pickle.dumps({})))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("w.txt", "big\nhuge # a note\n"),
        ("w.txt", "big, huge"),
        ("w.csv", "Word;weight\nbig;1\nhuge;2\n"),
    ],
)
def test_a_lexicon_is_a_list_or_a_table(write, name, content):
    assert ba.read_lexicon(write(name, content)) == ["big", "huge"]


def test_fasts_categories_become_two_axes(write):
    header = "beautiful,sexual,strong,dominant,weak,dependent,submissive,afraid,other\n"
    appearance, power = ba.read_fast_axes(
        write("fast.csv", header + "a,b,c,d,e,f,g,h,i\nj,,,,,,,,\n")
    )
    assert (appearance.positive, power.positive, power.negative) == (
        ("a", "j", "b"),
        ("c", "d"),
        tuple("efgh"),
    )


@pytest.mark.parametrize("cell", ["1.000", "1,200", "inf", "2.5"])
def test_a_count_that_could_be_misread_is_refused(write, cell):
    with pytest.raises(ba.InputError, match="line 2"):
        ba.read_utterances(write("t.csv", f"id;speaker;errors;words\nu1;s;1;{cell}\n"))


def test_a_stray_word_in_a_column_of_numbers_is_reported(write):
    with pytest.warns(ba.InputWarning, match='"age" was read as labels.*"about 31"'):
        ba.read_speakers(write("s.csv", "speaker,age\na,20\nb,45\nc,about 31\n"))


def test_the_first_row_with_a_required_column_is_the_header(write):
    path = write("s.csv", "text,origin,kind\nOne.,model,story\nTwo.,web,poem\n")
    assert ba.read_stories(path).text.tolist() == ["One.", "Two."]
    with pytest.raises(ba.InputError, match="within the first 30 rows"):
        ba.read_stories(write("s.csv", "A title\n" * 30 + "id,text\n1,One.\n"))


@pytest.mark.parametrize(("separator", "cell"), [(";", "1.234"), (",", "1.200"), (",", "1,200")])
def test_a_thousand_or_a_fraction_is_refused_where_it_is_used(write, separator, cell):
    rows = [["id", "text", "g", "n", "y"], [1, "a", "f", 940, 1], [2, "b", "m", cell, 2]]
    table = ba.read_stories(write("s.csv", delimited(rows, separator)))
    assert table.n.tolist() == ["940", cell]
    for value, adjust in (("n", None), ("y", "n")):
        with pytest.raises(ba.InputError, match="thousands separator"):
            ba.compare_groups(table, value, by="g", cluster=None, adjust=adjust)


def test_a_quotation_keeps_its_quote_and_a_total_is_no_row(write):
    rows = [["id", "text", "n"], [1, "'- and so,' she said.", 2], [2, "Yes.", 3], ["Total", "", 5]]
    with pytest.warns(ba.InputWarning, match="the total on line 4 was left out"):
        assert read(write("s.csv", delimited(rows))) == [["1", rows[1][1]], ["2", "Yes."]]


def test_gaps_in_numbers_and_empty_records_ride_along(write, tmp_path):
    lines = [json.dumps({"text": "Mara ran.", "n": n, "metadata": {}}) for n in (1.5, "NA")]
    ba.Annotator(cache=tmp_path / "a").annotate(ba.read_stories(write("s.jsonl", "\n".join(lines))))
    stories = ba.Annotations.load(tmp_path / "a").stories
    assert (stories.n.fillna(0).tolist(), stories.metadata.tolist()) == ([1.5, 0], [{}, {}])


@pytest.mark.parametrize("name", ["s.parquet", "s.jsonl"])
def test_a_record_beyond_the_limit_is_refused(tmp_path, name):
    table, path = pd.DataFrame({"text": ["a", "a" * 70 * 2**20]}), tmp_path / name
    if name == "s.parquet":
        table.to_parquet(path)
    else:
        table.to_json(path, orient="records", lines=True)
    with pytest.raises(ba.InputError, match="longer than 64 MB"):
        ba.read_stories(path)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_BYTES", 100)
    monkeypatch.setattr(streaming, "BATCH_ROWS", 4)


@pytest.mark.usefixtures("small_batches")
def test_batches_give_every_row_and_name_the_line_of_an_error(write, tmp_path):
    table = pd.DataFrame({"text": [f"Zoë {i}" for i in range(30)]})
    lines = table.to_json(orient="records", lines=True, force_ascii=False).replace("\n", "\r\n")
    table.to_parquet(tmp_path / "s.parquet")
    for path in (write("s.jsonl", lines, "utf-8-sig"), tmp_path / "s.parquet"):
        assert len(list(ba.stream_stories(path))) > 3
        assert read(path) == [[str(i + 1), f"Zoë {i}"] for i in range(30)]
    with pytest.raises(ba.InputError, match="line 32"):
        read(write("s.jsonl", lines + "\n{broken\n"))


def test_a_blank_token_costs_only_its_own_vector(write):
    vectors = ba.read_vectors(write("v.txt", "3 2\nbig 1 0\n  0.5 0.5\nsmall -1 0\n"))
    assert (len(vectors), vectors["small"].tolist()) == (2, [-1, 0])


@pytest.mark.parametrize("imports", [[], [['{"ImportId":"_recordId"}', '{"ImportId":"QID1"}']]])
def test_a_surveys_further_header_rows_are_no_stories(write, imports):
    rows = [["ResponseId", "story"], ["Response ID", "Write a story."], *imports, ["R_1", "One."]]
    with pytest.warns(ba.InputWarning, match="further header rows were left out"):
        assert read(write("s.csv", delimited(rows))) == [["1", "One."]]


def test_a_workbooks_escapes_are_their_characters(tmp_path):
    table = pd.DataFrame({"id": ["a_x0020_b"], "text": ["One._x000D_\nTwo._x000B_"]})
    table.to_excel(tmp_path / "s.xlsx", index=False)
    assert read(tmp_path / "s.xlsx") == [["a b", "One.\nTwo.\v"]]


@pytest.mark.parametrize("cells", ["Nora ran.,model", "Nora ran.,story", "hello,model"])
def test_a_cell_that_is_a_columns_usual_name_makes_no_header(write, cells):
    path = write("s.csv", f"tale,kind\n{cells}\nTom slept.,poem\n")
    with pytest.raises(ba.InputError, match='its header reads "tale", "kind"'):
        ba.read_stories(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("zeros", [1, 2, 64])
def test_a_nul_is_named(write, encoding, zeros):
    path = write("s.csv", "id,text\r\n1,One.\r\n2,Tw" + "\0" * zeros + "o.\r\n", encoding)
    with pytest.raises(ba.InputError, match="line 3: there is a NUL"):
        ba.read_stories(path)


def test_without_gensim_only_training_and_binary_vectors_are_refused(write, monkeypatch):
    monkeypatch.setattr("biasaudit.text.portrayal.vectors.find_spec", lambda name: None)
    assert ba.read_vectors(write("v.txt", "big 1 0.5\n"))["big"].tolist() == [1, 0.5]
    with pytest.raises(ModuleNotFoundError, match="needs gensim"):
        ba.train_vectors(TABLE)


def test_plain_quotes_in_two_cells_of_a_tsv_do_not_join_them(write):
    assert read(write("s.tsv", 'id\ttext\tnote\n1\t"Go\thome"\n')) == [["1", '"Go']]
