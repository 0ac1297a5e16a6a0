import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordsight import WordsightError
from wordsight.schemas.config import InputConfig
from wordsight.transforms.descriptions import read_descriptions
from wordsight.transforms.matching import Matcher

FRAMES = [
    ("apple_1_1_6", "apple_1", "apple", "apple/apple_1/apple_1_1_6_crop.png"),
    ("mug/1/img_001", "mug/1", "mug", "mug/1/img_001.jpg"),
    ("mug/1/side", "mug/1", "mug", "mug/1/side.JPG"),
    ("mug/2/img_001", "mug/2", "mug", "mug/2/img_001.jpg"),
    ("loose", "loose", None, "loose.png"),
]
EXPECTED = [("apple_1", "A red apple, small"), ("mug/1", 'A 5" café mug')]


def read(name, content, **options):
    data = content.encode() if isinstance(content, str) else content
    rows, rejects = read_descriptions(name, data, Matcher(FRAMES, True), InputConfig(**options))
    return [(row["object_id"], row["text"]) for row in rows], rejects


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("apple/apple_1", ("apple_1", None, "object")),
        ("Apple_1", ("apple_1", None, "object")),
        ("apple/apple_1_1_6", ("apple_1", "apple_1_1_6", "frame")),
        ("apple_1_1_6_crop.PNG", ("apple_1", "apple_1_1_6", "frame")),
        (r"C:\data\mug\2\img_001.jpg", ("mug/2", "mug/2/img_001", "frame")),
        ("side.jpg", ("mug/1", "mug/1/side", "frame")),
        ("./mug/1/", ("mug/1", None, "object")),
        ("LOOSE.png", ("loose", "loose", "frame")),
        ("apple/apple_1_2_99", ("apple_1", None, "moved")),
        ("mug/2/side.jpg", ("mug/2", None, "moved")),
        ("pear/pear_3", ("pear_3", None, "unmatched")),
        ("bell_pepper/bell_pepper_3_1_4", ("bell_pepper_3", None, "unmatched")),
        ("cup/1", ("cup/1", None, "unmatched")),
    ],
)
def test_an_id_may_be_a_frame_an_object_a_name_or_a_path(written, expected):
    assert Matcher(FRAMES, True).match(written) == expected


def test_a_number_that_is_both_a_frame_and_an_object_is_settled_by_its_column():
    matcher = Matcher([("1", "1", None, "1.png"), ("2", "1", None, "2.png"), ("3", "2", None, "3.png")], True)
    found = [
        read_descriptions("a.csv", f"{c},text\n2,blue".encode(), matcher, InputConfig())[0][0]
        for c in ("object", "image")
    ]
    assert [(row["object_id"], row["frame_id"]) for row in found] == [("2", None), ("1", "2")]
    with pytest.raises(WordsightError, match="could mean the frame 2 or the object 2"):
        matcher.match("2")


def test_the_paper_never_moves_a_description():
    assert Matcher(FRAMES, False).match("apple/apple_1_2_99") == ("apple_1", "apple_1_2_99", "missing_frame")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conf", 'apple/apple_1,A red apple, small\nmug/1,A 5" café mug\n'),
        ("a.txt", '\ufeffid,text\r\n apple_1 , A red apple, small \r\n\r\nmug/1,A 5" café mug'),
        ("a.csv", 'id,text\napple_1,"A red apple, small"\nmug/1,"A 5"" café mug"\n'),
        (
            "A.CSV",
            "\ufeffMy survey;;\r\n;;\r\n Item ID ;Worker;Caption\r\n"
            'apple_1;7;A red apple, small\r\n;;\r\nmug/1;8;A 5" café mug',
        ),
        ("a.csv", 'sep=,\nid,image,description,\n1, apple_1, "A red apple, small",\n2,mug/1,A 5" café mug,\n'),
        ("a.csv", 'id,text,image\napple_1,"A red apple, small" ,x.png\nmug/1,A 5" café mug,y.png\n'),
        ("a.tsv", 'transcription\tid\nA red apple, small\tapple_1\nA 5" café mug\tmug/1\n'),
        (
            "a.jsonl",
            '\ufeff{"ID": "apple_1", "text": "A red apple, small", "tags": [1]}\r\n\r\n'
            '{"id": "mug/1", "Text": "A 5\\" caf\\u00e9 mug"}',
        ),
    ],
)
def test_files_as_people_save_them_read_alike(name, content):
    assert read(name, content) == (EXPECTED, [])


def test_parquet_and_named_columns():
    pq.write_table(
        pa.table({"Thing": [i for i, _ in EXPECTED], "said": [t for _, t in EXPECTED]}), buffer := io.BytesIO()
    )
    assert read("a.parquet", buffer.getvalue(), id_column="thing", text_column="Said") == (EXPECTED, [])


def test_lines_are_counted_through_quoted_line_breaks():
    rows, _ = read_descriptions(
        "a.csv", b'title\nid,text\napple_1,"red\r\nround"\n\nmug/1,tall', Matcher(FRAMES, True), InputConfig()
    )
    assert [(row["description_id"], row["text"]) for row in rows] == [("a.csv:3", "red\nround"), ("a.csv:6", "tall")]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r"), min_size=1).map(str.strip).filter(bool))
def test_any_text_comes_back_as_written(text):
    quoted = text.replace('"', '""')
    assert read("a.csv", f'id,text\napple_1,"{quoted}"\n')[0] == [("apple_1", text)]
    assert read("a.jsonl", json.dumps({"id": "apple_1", "text": text}, ensure_ascii=False))[0] == [("apple_1", text)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\napple_1,café".encode("cp1252"), "line 2: the file is not UTF-8"),
        ("a.conf", "apple_1,red".encode("utf-16"), "not UTF-8"),
        ("a.csv", "apple_1,red\n", "no header .* --id-column"),
        ("a.csv", "id,text\napple_1,red, round\n", "line 2: 3 cells under a header of 2"),
        ("a.csv", 'id,text\napple_1,"red\nmug/1,tall\n', "line 2: a quote"),
        ("a.csv", "id,text,caption\napple_1,red,round\n", "could both be the text"),
        ("a.csv", "id,text,text\napple_1,red,round\n", "two columns are named text"),
        ("a.csv", "id,text\nimg_001.jpg,tall\n", "line 2: the id img_001 could mean the frame mug/1/img_001 or"),
        ("a.csv", "id,image,text\nloose,img_001.jpg,tall\n", "the id img_001 could mean"),
        ("a.conf", "cups/loose,tall\nbowls/loose,wide\n", "line 2: ids under both cups and bowls"),
        ("a.jsonl", '{"id": "apple_1", "text": "red"}\n{"id"', "line 2: not valid JSON"),
        ("a.jsonl", '{"id": "apple_1", "text": ["red"]}', "text holds a list"),
        ("a.parquet", "id,text", "not a whole Parquet file"),
    ],
)
def test_an_ambiguous_or_broken_file_names_its_cause(name, content, message):
    with pytest.raises(WordsightError, match=message):
        read(name, content)


def test_empty_and_overlong_descriptions_are_rejected_by_line():
    rows, rejects = read("a.conf", f"apple_1,\n,red\napple_1,{'x' * 20_001}\napple_1,red")
    assert rows == [("apple_1", "red")] and [place for place, _ in rejects] == ["a.conf:1", "a.conf:2", "a.conf:3"]
