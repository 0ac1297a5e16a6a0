import csv
import io
import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.helpers import assert_same_tables, cli, current, filesystem, read, read_folder, save_image, settings, write
from wordsight import WordsightError
from wordsight.pipelines.run import run
from wordsight.store.store import fingerprint
from wordsight.transforms.inputs.manifest import read_manifest

DEPTH = np.full((20, 24), 700, np.uint16)


@pytest.fixture
def ingest(tmp_path):
    """Runs the stage on real Beam, and gives its counts and tables."""

    def ingest(images, *assignments, text="ball_1,a red ball", store=tmp_path / "store"):
        (tmp_path / "said.conf").write_text(text)
        places = {"images": str(images), "descriptions": str(tmp_path / "said.conf"), "store": str(store)}
        record = run(settings(*assignments, **places), "ingest").model_dump()
        return record["stages"]["ingest"], {
            name: read_folder(f"{store}/{folder}") for name, folder in record["tables"].items()
        }

    return ingest


@pytest.fixture
def images(shapes, tmp_path):
    return Path(shutil.copytree(f"{shapes.root}/images", tmp_path / "images"))


def pack(images, kind):
    target = images.parent / f"packed.{kind}"
    if kind == "zip":
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in images.glob("*/*/*"):
                archive.write(file, f"My set/{file.relative_to(images)}")
                archive.writestr(f"__MACOSX/My set/{file.parent.relative_to(images)}/._{file.name}", b"\0\5\26\7")
    elif kind == "tars":
        target.mkdir()
        for folder in images.glob("*/*"):
            with tarfile.open(target / f"{folder.name}.tar", "w") as archive:
                archive.add(folder, f"./rgbd-dataset/{folder.relative_to(images)}")
    else:
        with tarfile.open(target, "w:gz" if kind == "tgz" else "w") as archive:
            archive.add(images, ".")
    return target


@pytest.mark.parametrize("kind", ["zip", "tar", "tgz", "tars"])
def test_an_archive_gives_the_tables_of_its_folder(ingest, images, kind, place):
    fs, path = filesystem(place)
    packed = pack(images, kind)
    fs.makedirs(path, exist_ok=True)
    fs.put(str(packed), f"{path}/{packed.name}", recursive=True)
    counts, tables = ingest(f"{place}/{packed.name}", store=f"{place}/store")
    assert counts["computed"] == 128
    assert_same_tables(tables, ingest(images)[1])


def test_a_pool_of_processes_writes_the_same_tables(ingest, images, tmp_path, monkeypatch):
    in_threads = ingest(images)[1]
    monkeypatch.setattr("wordsight.pipelines.engines.beam.FRAMES_FOR_PROCESSES", 1)
    monkeypatch.setattr("wordsight.pipelines.ingest.shards.read_frame", None)  # so that only another process can read
    assert_same_tables(ingest(images, "engine.workers=2", store=tmp_path / "other")[1], in_threads)


def test_the_uw_layout_is_read_whole(ingest, images):
    row = ingest(images)[1]["frames"].to_pylist()[0]
    assert (row["frame_id"], row["object_id"], row["category"]) == ("ball_1_1_1", "ball_1", "ball")
    stem = images / "ball/ball_1/ball_1_1_1"
    assert [row[role] for role in ("colour", "depth", "mask")] == [
        read(f"{stem}_{r}crop.png") for r in ("", "depth", "mask")
    ]
    assert f"{row['x']},{row['y']}\n".encode() == read(f"{stem}_loc.txt")


def test_a_full_frame_is_cropped_by_its_mask_unless_its_crop_is_there(ingest, tmp_path):
    colour, mask = np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8), np.zeros((480, 640), bool)
    mask[200:250, 300:340] = True
    depth = (500 + np.arange(480 * 640) % 1999).astype(np.uint16).reshape(480, 640)
    folder = tmp_path / "full/ball/ball_1"
    for frame in ("ball_1_1_1", "ball_1_1_2"):
        for ending, array in (("", colour), ("_depth", depth), ("_mask", mask)):
            save_image(folder / f"{frame}{ending}.png", array)
    save_image(folder / "ball_1_1_2_crop.png")
    first, second = ingest(tmp_path / "full")[1]["frames"].to_pylist()
    assert (first["x"], first["y"], second["width"]) == (291, 191, 24)
    for role, array in (("colour", colour), ("depth", depth)):
        assert np.array_equal(Image.open(io.BytesIO(first[role])), array[190:260, 290:350])


def test_plain_folders_take_ids_from_paths_and_other_files_are_passed_over(ingest, tmp_path):
    for seed, name in enumerate(
        ["mug/1/img_001.JPG", "mug/2/img_001.jpeg", "mug/mug_3/a [1].png", "arch/arch_1/arch_1_2.png"]
    ):
        save_image(tmp_path / "plain" / name, seed=seed)
    save_image(tmp_path / "elsewhere/x.png")
    (tmp_path / "plain/mug/4").symlink_to(tmp_path / "elsewhere")
    for junk in ("notes.txt", "mug/.DS_Store", "mug/1/._img_001.JPG", "mug/1/Thumbs.db"):
        (tmp_path / "plain" / junk).write_text("junk")
    counts, tables = ingest(tmp_path / "plain", text="mug/1,a mug")
    assert [tuple(row.values()) for row in tables["frames"].select(range(3)).to_pylist()] == [
        ("arch_1_2", "arch_1", "arch"),
        ("mug/1/img_001", "mug/1", "mug"),
        ("mug/2/img_001", "mug/2", "mug"),
        ("mug/4/x", "mug/4", "mug"),
        ("mug/mug_3/a [1]", "mug_3", "mug"),
    ]
    assert (counts["with_depth"], counts["rejects"]) == (0, 0)
    assert counts["passed_over"]["files"] == {
        "of type .db": {"count": 1, "example": "mug/1/Thumbs.db"},
        "of type .txt": {"count": 1, "example": "notes.txt"},
        "with a hidden name": {"count": 2, "example": "mug/.DS_Store"},
    }
    (tmp_path / "plain/more.txt").write_text("junk")
    counts, _ = ingest(tmp_path / "plain", text="mug/1,a mug")
    assert (counts["computed"], counts["passed_over"]["files"]["of type .txt"]["count"]) == (0, 2)


def test_a_manifest_lists_any_layout(ingest, place, tmp_path):
    for name, array in (("rgb/0.png", None), ("rgb/1 [b].png", None), ("d/0.png", DEPTH)):
        write(f"{place}/{name}", read(save_image(tmp_path / "image.png", array)))
    sheet = "\ufeffMy frames\r\nColor;Depth;Object;Notes\r\n"
    sheet += "..\\rgb\\0.png; ../d/0.png;cup;x\r\n../rgb/1 [b].png;;bowl;\r\n../gone.png;;bowl;"
    write(f"{place}/lists/frames.csv", sheet.encode())
    counts, tables = ingest(f"{place}/lists/frames.csv", "input.max_rejected=0.5", text="cup,a cup\n1 [b].png,a bowl")
    assert tables["frames"].select(["object_id", "category", "has_depth"]).to_pylist() == [
        {"object_id": "cup", "category": None, "has_depth": True},
        {"object_id": "bowl", "category": None, "has_depth": False},
    ]
    assert tables["descriptions"]["match"].to_pylist() == ["object", "frame"]
    assert tables["rejects"]["source"].to_pylist() == ["../gone.png"]
    assert counts["passed_over"]["columns"] == {"frames.csv": ["notes"]}


def test_a_manifests_names_read_alike_however_they_are_typed():
    rows = ["image,object,category", "1.png,café mug,mug", "2.png,Cafe\u0301\u00a0Mug,MUG", "3.png,café mug,mug"]
    assert {(e.object_id, e.category) for e in read_manifest("m.csv", "\n".join(rows).encode()).entries} == {
        ("café mug", "mug")
    }


def test_credentials_in_a_manifest_stay_out_of_ids():
    rows = b"image,object\ns3://KEY:se/cret@bucket/rgb/1.png,a\nhttps://token@host/2.png?signature=x.y,a"
    assert [entry.frame_id for entry in read_manifest("m.csv", rows).entries] == ["bucket/rgb/1", "host/2"]


def test_a_wrapped_flat_set_dated_crops_and_unflagged_utf8_names_keep_their_objects(ingest, tmp_path):
    for name in (
        "flat/images/a.png",
        "flat/images/b.png",
        "dated/café/2024_01_5_10_crop.png",
        "dated/mug/2024_01_6_09_crop.png",
    ):
        save_image(tmp_path / name)
    assert ingest(tmp_path / "flat", text="a,red")[1]["frames"]["object_id"].to_pylist() == ["a", "b"]
    with zipfile.ZipFile(tmp_path / "mac.zip", "w") as archive:
        for file in (tmp_path / "dated").glob("*/*"):
            archive.write(file, str(file.relative_to(tmp_path / "dated")).replace("é", "??"))
    (tmp_path / "mac.zip").write_bytes((tmp_path / "mac.zip").read_bytes().replace(b"caf??", "café".encode()))
    assert ingest(tmp_path / "mac.zip", text="mug,red")[1]["frames"]["object_id"].to_pylist() == ["café", "mug"]


def test_bad_files_are_rejected_with_their_reasons_and_the_run_goes_on(ingest, images):
    folder = images / "ball/ball_1"
    os.truncate(folder / "ball_1_1_1_crop.png", 300)
    (folder / "ball_1_1_2_crop.png").write_text("<html>")
    save_image(folder / "ball_1_1_3_depthcrop.png", DEPTH.astype(np.uint8))
    save_image(folder / "ball_1_1_4_depthcrop.png", DEPTH)
    os.truncate(save_image(folder / "ball_1_1_5_crop.png"), 200 * 2**20)
    counts, tables = ingest(images)
    reasons = ["truncated", "not a PNG or JPEG", "8-bit", "depth size is 24x20", "limit of 128 MiB"]
    for frame, (row, reason) in enumerate(zip(tables["rejects"].to_pylist(), reasons, strict=True), 1):
        assert row["source"].startswith(f"ball/ball_1/ball_1_1_{frame}_") and reason in row["reason"]
    assert (counts["frames"], counts["with_depth"]) == (126, 124)
    assert tables["frames"].select(["frame_id", "has_depth", "depth"]).to_pylist()[0] == {
        "frame_id": "ball_1_1_3",
        "has_depth": False,
        "depth": None,
    }


def test_a_damaged_zip_member_is_a_reject_and_a_cut_archive_is_an_error(ingest, images):
    data = bytearray((packed := pack(images, "zip")).read_bytes())
    data[zipfile.ZipFile(packed).getinfo("My set/ball/ball_1/ball_1_1_1_crop.png").header_offset + 500] ^= 255
    packed.write_bytes(data)
    assert "cannot be unpacked" in ingest(packed)[1]["rejects"]["reason"][0].as_py()
    for packed in (pack(images, "zip"), pack(images, "tar"), pack(images, "tgz")):
        os.truncate(packed, packed.stat().st_size // 1024 * 512)
        with pytest.raises(WordsightError, match="damaged or cut short"):
            ingest(packed)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "images: no such file or folder"),
        (lambda images: [file.unlink() for file in images.glob("*/*/*.png")], "no image"),
        (lambda images: shutil.rmtree(images / "ball"), "no description matches"),
        (
            lambda images: shutil.copy(images / "ball/ball_1/ball_1_1_1_crop.png", images / "box"),
            "share the id ball_1_1_1",
        ),
        (
            lambda images: [file.write_text("") for file in images.glob("box/box_[12]/*_crop.png")],
            "8 of 128 frames were rejected",
        ),
    ],
)
def test_a_run_stops_with_its_cause_and_publishes_nothing(images, tmp_path, spoil, message):
    spoil(images)
    (tmp_path / "said.conf").write_text("ball_1,a red ball")
    result = cli(
        "run", "--images", images, "--descriptions", tmp_path / "said.conf", "--store", tmp_path / "store", status=1
    )
    assert message in result.err and "Traceback" not in result.err
    assert current(tmp_path / "store") is None
    assert message in cli("status", "--store", tmp_path / "store").out


def test_only_what_changed_is_read_again(ingest, shapes, place, tmp_path):
    project = shapes.copy(place, ["images"])
    images, first = f"{project.root}/images", "ball/ball_1/ball_1_1_1_crop.png"

    def padded(seed):
        return read(save_image(tmp_path / "new.png", seed=seed)).ljust(4000, b"\0")

    def again():
        counts, tables = ingest(images, store=project.store)
        return counts["computed"], tables

    write(f"{images}/{first}", padded(1))
    assert again()[0] == 128 and again()[0] == 0
    before = os.stat(f"{images}/{first}") if os.path.exists(images) else None
    write(f"{images}/{first}", padded(2))
    if before:
        os.utime(f"{images}/{first}", ns=(before.st_atime_ns, before.st_mtime_ns))
    write(f"{images}/can/can_1/can_1_2_1_crop.png", padded(3))
    fs, path = filesystem(f"{images}/cone/cone_8")
    fs.rm(path, recursive=True)
    computed, tables = again()
    assert computed == 2 and len(tables["frames"]) == 125 and tables["frames"]["colour"][0].as_py() == padded(2)
    assert_same_tables(tables, ingest(images)[1])


def test_descriptions_of_absent_frames_move_to_their_objects_and_are_counted(ingest, images):
    counts, tables = ingest(
        images, text="ball/ball_1_1_1,red\nball/ball_1_4_9,red\nball/ball_1_4_9,red\npear/pear_1,green"
    )
    assert counts["matches"] == {"frame": 1, "moved": 2, "unmatched": 1}
    assert tables["descriptions"]["object_id"].to_pylist() == ["ball_1"] * 3 + ["pear_1"]


def test_a_sample_sheet_is_stratified_safe_in_a_spreadsheet_and_reads_back(ingest, tmp_path):
    for frame in range(1, 21):
        save_image(tmp_path / f"set/=cmd/@one/{frame}.png")
    cli("sample", "--images", tmp_path / "set", "--output", sheet := tmp_path / "sheet.csv")
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert [(int(Path(row["image"]).stem) - 1) // 4 for row in rows] == [0, 1, 2, 3, 4]
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row.values())
    counts, _ = ingest(tmp_path / "set", text="\n".join(f"{row['image']},a thing" for row in rows))
    assert counts["matches"] == {"frame": 5}
    assert "exists" in cli("sample", "--images", tmp_path / "set", "--output", sheet, status=1).err


def test_webp_colour_and_float_depth_are_read_from_folders_of_their_own(ingest, tmp_path):
    metres = DEPTH.astype(np.float32) / 1000
    for split in ("train", "val"):
        save_image(tmp_path / f"set/{split}/cup/rgb/0.webp")
    save_image(tmp_path / "set/train/cup/depth/0.tiff", metres)
    (tmp_path / "set/val/cup/depth").mkdir()
    np.save(tmp_path / "set/val/cup/depth/0.npy", metres)
    counts, tables = ingest(tmp_path / "set", text="val/cup/rgb/0.webp,a cup")
    assert (counts["frames"], counts["objects"], counts["matches"]) == (2, 1, {"frame": 1})
    for depth in tables["frames"]["depth"].to_pylist():
        assert np.array_equal(Image.open(io.BytesIO(depth)), DEPTH)


def test_descriptions_read_in_parts_give_the_same_table_and_fingerprint(ingest, images, tmp_path, monkeypatch):
    monkeypatch.setattr("wordsight.transforms.inputs.descriptions.ROWS_AT_ONCE", 70)
    monkeypatch.setattr("wordsight.pipelines.ingest.descriptions.MOST_ROWS_IN_A_SHARD", 150)
    letters = 'zé😀\uffff"'
    said = [(f"ball_{1 + n % 2}", f"{letters[n % 5]} {n * 7 % 100}") for n in range(400)]
    counts, tables = ingest(images, text="\n".join([*map(",".join, said), "pear_9,unknown"]))
    assert tables["descriptions"]["text"].to_pylist() == [text for _, text in said] + ["unknown"]
    assert counts["matches"] == {"object": 400, "unmatched": 1}
    [seal] = [path for path in (tmp_path / "store/tables/descriptions").glob("*.json") if "begun" not in path.name]
    written = json.loads(seal.read_text())
    assert len(written["files"]) == 3
    assert written["facts"]["content"] == fingerprint(sorted((key, "", text) for key, text in said))
