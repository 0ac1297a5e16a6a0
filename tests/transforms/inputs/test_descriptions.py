import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordsight import WordsightError
from wordsight.schemas.config import InputConfig
from wordsight.transforms.inputs.descriptions import Descriptions, read_descriptions
from wordsight.transforms.inputs.layout import find_frames
from wordsight.transforms.inputs.matching import Matcher

FRAMES = [
    ("apple_1_1_6", "apple_1", "apple", "apple/apple_1/apple_1_1_6_crop.png"),
    ("mug/1/img_001", "mug/1", "mug", "mug/1/img_001.jpg"),
    ("mug/1/side", "mug/1", "mug", "mug/1/side.JPG"),
    ("mug/2/img_001", "mug/2", "mug", "mug/2/img_001.jpg"),
    ("loose", "loose", None, "loose.png"),
]
EXPECTED = [("apple_1", "A red apple, small"), ("mug/1", 'A 5" café mug')]


def read_whole(*arguments):
    parts = list(read_descriptions(*arguments))
    return Descriptions(
        [row for part in parts for row in part.rows.to_pylist()],
        [reject for part in parts for reject in part.rejects],
        [name for part in parts for name in part.passed_over],
    )


def read(name, content, **options):
    data = content.encode() if isinstance(content, str) else content
    found = read_whole(name, data, Matcher(FRAMES, True), InputConfig(**options))
    return [(row["object_id"], row["text"]) for row in found.rows], found.rejects


def matcher_of(*paths):
    entries = find_frames(paths).entries
    return Matcher([(e.frame_id, e.object_id, e.category, e.paths["colour"]) for e in entries], True)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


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
        read_whole("a.csv", f"{c},text\n2,blue".encode(), matcher, InputConfig()).rows[0] for c in ("object", "image")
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
        ("a.json", json.dumps([{"id": key, "text": text} for key, text in EXPECTED])),
        ("a.json", json.dumps({"version": 1, "data": [{"id": key, "captions": [text]} for key, text in EXPECTED]})),
        ("a.json", json.dumps(dict(EXPECTED))),
        pytest.param("a.xlsx", workbook(notes=[["x"]], said=[["Title"], [], ["ID", "Text"], *EXPECTED]), id="workbook"),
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
    rows = read_whole(
        "a.csv", b'title\nid,text\napple_1,"red\r\nround"\n\nmug/1,tall', Matcher(FRAMES, True), InputConfig()
    ).rows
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
        ("a.jsonl", '{"id": ["apple_1"], "text": "red"}', "id holds a list"),
        ("a.jsonl", '{"id": "apple_1", "text": [{"raw": "red"}]}', "text holds a dict"),
        ("a.tsv", 'id\ttext\napple_1\t"brick red\nloose\tround\nmug/1\tabout 2"\n', "line 2: a quote is left open"),
        ("a.csv", 'id,text\napple_1,"brick red\nmug/1,about 2"\n', "line 2: a quote .* the row of mug/1"),
        ("a.csv", 'n,image,text\n1,side.jpg,"brick red\n2,loose.png,about 2"\n', "line 2: .* the row of loose.png"),
        ("a.tsv", "id\ttext\napple_1\tred".encode("utf-16"), "save it as UTF-8"),
        ("a.csv", "id,text\napple_1,red".encode("utf-16-le"), "save it as UTF-8"),
        ("a.conf", "apple_1,red".encode("utf-16-be"), "save it as UTF-8"),
        ("a.json", '{"id": "apple_1", "text": "red"}\n{"id": "loose", "text": "red"}', "must be named .jsonl"),
        ("a.json", '{"apple_1": "red", "apple_1": "round"}', "the key apple_1 is repeated"),
        ("a.json", '{"id": {"0": "apple_1"}, "text": {"0": "red"}}', "expected one array of records"),
        ("a.xlsx", "id,text", "the workbook is damaged"),
        pytest.param("a.xlsx", workbook(one=[["thing", "said"]]), "no header", id="workbook without a header"),
        ("a.parquet", "id,text", "not a whole Parquet file"),
    ],
)
def test_an_ambiguous_or_broken_file_names_its_cause(name, content, message):
    with pytest.raises(WordsightError, match=message):
        read(name, content)


def test_empty_and_overlong_descriptions_are_rejected_by_line():
    rows, rejects = read("a.conf", f"apple_1,\n,red\napple_1,{'x' * 20_001}\napple_1,red")
    assert rows == [("apple_1", "red")] and [place for place, _ in rejects] == ["a.conf:1", "a.conf:2", "a.conf:3"]


@pytest.mark.parametrize(
    ("paths", "written", "expected"),
    [
        (["08.png", "10.png"], "8", ("08", "08", "frame")),
        (["8.png", "10.png"], "008.png", ("8", "8", "frame")),
        (["8.png", "08.png"], "8", ("8", "8", "frame")),
        (["8.png"], "8.0", ("8", "8", "frame")),
        (["001/1.png", "002/1.png"], "2", ("002", None, "object")),
        (["a café.png"], "https://example.org/i/a%20caf%C3%A9.png?signature=x", ("a café", "a café", "frame")),
        (["a b.png", "a%20b.png"], "a%20b.png", ("a%20b", "a%20b", "frame")),
        (["my mug/1.png"], "my%20mug/2.png", ("my mug", None, "moved")),
        (["mug/1.webp", "mug/2.jpg"], "mug/1.webp", ("mug", "mug/1", "frame")),
        (["mug/1-color.png", "mug/1-depth.png"], "mug/1", ("mug", "mug/1-color", "frame")),
        (["mug/rgb/1.png", "mug/depth/1.png"], "mug/rgb/2.png", ("mug", None, "moved")),
        (["train/mug/1.png", "val/mug/1.png"], "val/mug/1.png", ("mug", "val/mug/1", "frame")),
        (["train/mug/1.png", "val/mug/1.png"], "val/mug", ("mug", None, "object")),
        (["1.png", "2.png"], "upload/1/other.png", ("upload/1", None, "unmatched")),
        (["1_color.png", "1_depth.png"], "upload/1/other.png", ("upload/1", None, "unmatched")),
        (["3/a.png", "4/a.png"], "3.png", ("3", None, "unmatched")),
    ],
)
def test_an_id_finds_its_own_image_however_a_tool_spelt_it_and_no_other(paths, written, expected):
    assert matcher_of(*paths).match(written) == expected


def read_numbered(name, data, **options):
    found = read_whole(name, data, matcher_of("1.png", "2.png", "08.png"), InputConfig(**options))
    return [(row["frame_id"], row["text"]) for row in found.rows]


@pytest.mark.parametrize(
    "content",
    [
        "id,image,caption\n1,/data/upload/1/1a2b3c4d-2.png,two\n2,/data/upload/1/5e6f7a8b-1.png,one",
        "id,image,caption\n1,/data/local-files/?d=2.png,two\n2,/data/local-files/?d=1.png,one",
        "image_id,file_name,caption\n1,2.png,two\n2,1.png,one",
        "id,image_url,caption\n1,https://example.org/2.png,two\n2,https://example.org/1.png,one",
        "id,image,caption\n2,2.png,two\n1,,one",
    ],
)
def test_a_file_name_wins_over_a_task_number(content):
    assert read_numbered("a.csv", content.encode()) == [("2", "two"), ("1", "one")]


def test_numbers_that_the_file_names_do_not_bear_out_need_the_users_word():
    content = b"id,image,caption\n1,copy_of_2.png,first\n2,copy_of_1.png,second"
    with pytest.raises(WordsightError, match="--id-column id or --id-column image"):
        read_numbered("a.csv", content)
    assert read_numbered("a.csv", content, id_column="id") == [("1", "first"), ("2", "second")]


def test_coco_captions_go_to_their_images_file_names():
    images = [{"id": 1, "file_name": "2.png"}, {"id": 2, "file_name": "1.png"}]
    captions = [{"id": 1, "image_id": 1, "caption": "two"}, {"id": 2, "image_id": 2, "caption": "one"}]
    content = json.dumps({"images": images, "annotations": captions}).encode()
    assert read_numbered("a.json", content) == [("2", "two"), ("1", "one")]


def test_a_workbook_gives_whole_numbers_and_every_sheet_of_descriptions():
    data = workbook(a=[["id", "text", "worker"], [8, 12, "x"]], notes=[["by"]], b=[["id", "text"], [1, "one"]])
    found = read_whole("s.xlsx", data, matcher_of("1.png", "08.png"), InputConfig())
    rows = [(row["description_id"], row["frame_id"], row["text"]) for row in found.rows]
    assert rows == [("s.xlsx:a!2", "08", "12"), ("s.xlsx:b!2", "1", "one")]
    assert found.passed_over == ["worker", "the sheet notes"]


def test_each_caption_of_a_list_is_a_description_with_its_own_key():
    records = [{"id": "loose", "caption": ["red", "round"], "split": "val"}, {"id": "mug/1", "caption": []}]
    pq.write_table(pa.Table.from_pylist(records), buffer := io.BytesIO())
    for name, data in (("a.parquet", buffer.getvalue()), ("a.jsonl", "\n".join(map(json.dumps, records)).encode())):
        found = read_whole(name, data, Matcher(FRAMES, True), InputConfig())
        rows = [(row["description_id"], row["text"]) for row in found.rows]
        assert rows == [(f"{name}:1#1", "red"), (f"{name}:1#2", "round")]
        assert (found.rejects, found.passed_over) == ([(f"{name}:2", "it has no text after its id")], ["split"])


def test_a_missing_value_is_rejected_and_the_word_nan_is_kept():
    for name, content in (
        ("a.jsonl", '\n{"id": "loose", "text": NaN}\n{"id": "loose", "text": "nan"}'),
        ("a.csv", 'id,text\nloose,nan\nloose,"nan"'),
    ):
        assert read(name, content) == ([("loose", "nan")], [(f"{name}:2", "it has no text after its id")])


def test_a_tsv_keeps_quotes_that_quote_no_cell():
    content = 'id\ttext\nloose\t"brick" red\nloose\t"a ""tall""\nmug"\n'
    assert read("a.tsv", content)[0] == [("loose", '"brick" red'), ("loose", 'a "tall"\nmug')]


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_long_file_is_read_whole_and_a_late_fault_has_its_line(name):
    texts = [f"{number} {'日' * 80}" for number in range(5000)]  # over a megabyte, in which characters are cut
    data = "".join(["id,text\r\n", *(f"loose,{text}\r\n" for text in texts)]).encode()
    assert read(name, data) == ([("loose", text) for text in texts], [])
    with pytest.raises(WordsightError, match="line 5002: the file is not UTF-8"):
        read(name, data + b"loose,caf\xe9")
