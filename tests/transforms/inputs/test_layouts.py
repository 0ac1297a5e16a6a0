"""Which file gets which role, and which frames make an object. Only names matter here, so the files are empty."""

import io
import tarfile

import pytest

from tests.helpers import write
from wordsight import WordsightError
from wordsight.cli.ask import find_views
from wordsight.cli.summary import show_run
from wordsight.pipelines.ingest.sources import Listing, MemberIndex
from wordsight.schemas.runs import Run
from wordsight.store.store import Store, fingerprint, now
from wordsight.transforms.inputs.layout import find_frames
from wordsight.transforms.inputs.manifest import read_manifest

# Colour, depth, mask and files that are of no use. {} is the object's name.
LAYOUTS = {
    "uw": ("{}/1_crop.png", "{}/1_depthcrop.png", "{}/1_maskcrop.png", "{}/1.png", "{}/1_depth.png"),
    "ycb": ("{}/000001-color.png", "{}/000001-depth.png", None, "{}/000001-label.png"),
    "suffix": ("{}/0_color.webp", "{}/0_depth.tiff", "{}/0_mask.png", "{}/0_seg.png", "{}/0_depth_colormap.jpg"),
    "prefix": ("{}/rgb_0001.png", "{}/depth_0001.npy", "{}/mask_0001.png", "{}/label_0001.png"),
    "bare colour": ("{}/0001.jpg", "{}/depth_0001.png", "{}/masks/0001.png", "{}/intrinsics.npy"),
    "roles alone": ("{}/color.png", "{}/depth.tif", "{}/mask.png", "{}/normals.png"),
    "7-scenes": ("{}/frame-000000.color.png", "{}/frame-000000.depth.png", None),
    "replica": ("{}/frame000000.jpg", "{}/depth000000.png", None),
    "nyu": ("{}/rgb_00045.jpg", "{}/sync_depth_00045.png", None),
    "realsense": ("{}/a_Color_1614000000123.456.png", "{}/a_Depth_1614000000130.001.png", None),
    "aligned": ("{}/color/1.png", "{}/aligned_depth_to_color/1.png", None, "{}/depth/1.png", "{}/infra/1.png"),
    "scannet": ("{}/color/0.jpg", "{}/depth/0.png", None, "{}/label-filt/0.png", "{}/instance-filt/0.png"),
    "bop": ("{}/rgb/000001.png", "{}/depth/000001.png", "{}/mask_visib/000001_000000.png", "{}/mask/000001_000000.png"),
    "bop, two objects": ("{}/rgb/1.png", "{}/depth/1.png", None, "{}/mask/1_000000.png", "{}/mask/1_000001.png"),
    "tum": (
        "{}/rgb/1305031102.175304.png",
        "{}/depth/1305031102.160407.png",
        None,
        "{}/depth/1305031102.194330.png",
        "{}/depth/1305031102.226738.png",
    ),
    "trees": ("images/{}/1.jpg", "DepthMaps/{}/1.png", "masks/{}/1.png", "labels/{}/1.png"),
    "twice named": ("{}/rgb/rgb_1.png", "{}/depth_images/depth_1.png", "{}/masks/1_mask.png"),
}
OBJECTS = ("cup", "mask")


def files_of(layout, name):
    colour, depth, mask, *unused = (path and path.format(name) for path in LAYOUTS[layout])
    return {"colour": colour, "depth": depth} | ({"mask": mask} if mask else {}), unused


def objects_of(*paths):
    layout = find_frames(paths)
    assert not layout.strays and not layout.passed_over.kinds
    by_path = {entry.paths["colour"]: entry.object_id for entry in layout.entries}
    return [by_path[path] for path in paths]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_file_of_a_common_layout_gets_its_role_or_is_counted(layout):
    expected = {name: files_of(layout, name) for name in OBJECTS}
    found = find_frames([path for used, unused in expected.values() for path in (*used.values(), *unused)])
    assert [(e.object_id, e.category, e.paths) for e in found.entries] == [(n, None, expected[n][0]) for n in OBJECTS]
    assert found.strays == []
    assert sum(kind["count"] for kind in found.passed_over.kinds.values()) == 2 * len(expected["cup"][1])


def test_the_command_line_finds_depth_and_masks_by_the_same_names(place):
    expected = []
    for number, layout in enumerate(LAYOUTS):
        used, unused = files_of(layout, "cup")
        for path in (*used.values(), *unused):
            write(f"{place}/{number}/{path}", b"")
        expected.append({role: f"{place}/{number}/{path}" for role, path in used.items()})
    assert find_views([view["colour"] for view in expected]) == expected


def test_things_that_merely_have_a_roles_name_are_photographs():
    names = {
        "mask/0.png": "mask",
        "mask/mask_1.png": "mask",
        "mask/blue_mask.png": "mask",
        "label/0.png": "label",
        "frame/0.png": "frame",
        "photo/0.png": "photo",
        "cup/0.png": "cup",
        "shop/beer.jpg": "shop",
        "shop/beer_label.jpg": "shop",
        "shop/face_mask.jpg": "shop",
        "shop/wine_label.png": "shop",
        "shop/depth_gauge.png": "shop",
        "face_mask/face_mask_1.png": "face_mask",
    }
    assert objects_of(*names) == list(names.values())
    [entry] = find_frames([f"mask/mask_1/mask_1_1_1_{role}crop.png" for role in ("", "depth", "mask")]).entries
    assert (entry.object_id, entry.category, len(entry.paths)) == ("mask_1", "mask", 3)


@pytest.mark.parametrize("path", ["cup/9_depth.png", "cup/depth/9.png", "cup/depth_9.png", "cup/face_mask.png"])
def test_depth_or_a_mask_without_colour_is_a_reject(path):
    layout = find_frames(["cup/1.png", path])
    assert len(layout.entries) == layout.lost_frames == 1
    assert [stray for stray, _ in layout.strays] == [path]


@pytest.mark.parametrize("path", ["cup/9-label.png", "cup/labels/9.png", "cup/segmentation/9.png", "cup/9_seg.png"])
def test_a_label_without_colour_is_no_frame(path):
    assert len(find_frames(["cup/rgb/1.png", path]).entries) == 1


@pytest.mark.parametrize(
    "expected",
    [
        {"train/cup/cup_1.png": "cup", "valid/cup/cup_1.png": "cup", "Test/cup/1.png": "cup"},
        {"train2017/mug/1/a.png": "mug/1", "val2017/mug/1/a.png": "mug/1"},
        {"cup/training/1.png": "cup", "cup/validation/1.png": "cup", "pen/training/1.png": "pen"},
        {"train/train/1.png": "train", "train/car/1.png": "car", "val/train/1.png": "train"},
        {"train/1.png": "train", "car/1.png": "car", "test_tube/1.png": "test_tube"},
        {"train/images/1.png": "train/images/1", "val/images/1.png": "val/images/1"},
        {"train/cup.png": "cup", "val/cup.png": "cup"},
        {"00000/000000001.jpg": "00000/000000001", "00000/000000002.jpg": "00000/000000002"},
    ],
)
def test_folders_that_only_arrange_a_set_name_no_object(expected):
    assert objects_of(*expected) == list(expected.values())


def pack(target, names):
    with tarfile.open(target, "w") as archive:
        for name in names:
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())


@pytest.mark.parametrize(
    ("archives", "expected"),
    [
        ({"00000": ["a.jpg", "b.jpg"], "00001": ["c.jpg"]}, ["a", "b", "c"]),
        ({"train-0-of-2": ["a.jpg", "b.jpg"], "train-1-of-2": ["c.jpg"]}, ["a", "b", "c"]),
        ({"shard-1": ["cup/1.jpg"], "shard-2": ["cup/2.jpg", "pen/1.jpg"]}, ["cup", "cup", "pen"]),
        ({"0001": ["0.jpg", "1.jpg"], "0002": ["0.jpg"]}, ["0001", "0001", "0002"]),
        ({"cup_1": ["a.jpg", "b.jpg"], "cup_2": ["c.jpg"]}, ["cup_1", "cup_1", "cup_2"]),
        ({"train": ["mug/1/0.jpg"], "val": ["mug/1/0.jpg"]}, ["mug/1", "mug/1"]),
        ({"set": ["My set/train/cup/0.jpg", "My set/test/cup/0.jpg"]}, ["cup", "cup"]),
    ],
)
def test_an_archive_is_an_object_unless_it_is_a_shard_or_a_split(tmp_path, archives, expected):
    (folder := tmp_path / "images").mkdir()
    for name, members in archives.items():
        pack(folder / f"{name}.tar", [*members, "notes.txt"])
    layout = Listing(str(folder)).inventory(Store(str(tmp_path / "store"))).layout
    assert [entry.object_id for entry in layout.entries] == expected
    assert layout.passed_over.kinds["of type .txt"]["count"] == len(archives)


def test_a_tars_listing_from_the_first_release_hides_no_file(tmp_path):
    pack(tmp_path / "set.tar", ["a.webp"])
    listing, store = Listing(str(tmp_path / "set.tar")), Store(str(tmp_path / "store"))
    index = fingerprint("members", "set.tar", listing.stats["set.tar"].stamp)
    store.save(f"work/{index}.json", MemberIndex(created=now(), members=[]))
    assert [entry.frame_id for entry in listing.inventory(store).layout.entries] == ["a"]


@pytest.mark.parametrize(
    "header", ["image_path,depth_path,mask_path", "file_name,Depth File,maskPath", "rgb,depth_map,mask"]
)
def test_a_manifest_may_name_its_columns_for_paths_and_its_objects_for_splits(header):
    rows = f"{header},object,split\na.png,b.png,c.png,train/cup,train\nd.png,nan,,val/cup,val"
    manifest = read_manifest("m.csv", rows.encode())
    assert [(entry.object_id, entry.paths) for entry in manifest.entries] == [
        ("cup", {"colour": "a.png", "depth": "b.png", "mask": "c.png"}),
        ("cup", {"colour": "d.png"}),
    ]
    assert [entry.split for entry in manifest.entries] == ["train", "val"] and not manifest.passed_over


def test_a_manifest_takes_its_splits_from_folders_and_refuses_a_split_that_it_does_not_know():
    manifest = read_manifest("m.csv", b"image,object\nTesting/a.png,a\nTraining/b.png,b")
    assert {entry.object_id: entry.split for entry in manifest.entries} == {"a": "test", "b": "train"}
    with pytest.raises(WordsightError, match="line 2: the split is 'fold3'"):
        read_manifest("m.csv", b"image,object,split\na.png,a,fold3")


@pytest.mark.parametrize(("matches", "warned"), [({"moved": 6}, True), ({"moved": 5, "frame": 1}, False)])
def test_the_summary_says_what_was_passed_over_where_frames_were_encoded_and_if_all_were_moved(capsys, matches, warned):
    timing = {"computed": 6, "reused": 0, "seconds": 1}
    counts = dict.fromkeys(("frames", "objects", "with_depth", "descriptions"), 6) | {"missing_frames": 0, "rejects": 0}
    passed_over = {"files": {"of type .bmp": {"count": 2, "example": "a.bmp"}}, "columns": {"s.csv": ["worker"]}}
    place = {"node": "n", "pid": 1, "gpus": ""}
    gpu = place | {"device": "cuda", "precision": "float16", "device_name": "NVIDIA L4"}
    ingest = timing | counts | {"matches": matches, "passed_over": passed_over}
    extract = timing | {"workers": [gpu, gpu, place | {"device": "cpu", "precision": "float32"}]}
    stages = {"ingest": ingest, "extract": extract}
    show_run(
        Run(run="r", command="run", outcome="done", started=now(), model=None, tables={"rejects": ""}, stages=stages)
    )
    out = capsys.readouterr().out
    assert "2 files of type .bmp, such as a.bmp" in out and "1 column of s.csv: worker" in out
    assert "cuda (NVIDIA L4) in float16, 2 workers; cpu in float32, 1 worker" in out
    assert ("WARNING: no description matches its own frame" in out) == warned
