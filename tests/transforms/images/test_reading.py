"""Users' images through both doors, ingest and `look`. The object is a 30x20 block, so its crop is 42x32."""

import io
import json
import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from wordsight import View, WordsightError
from wordsight.model.views import read_views
from wordsight.schemas.config import InputConfig
from wordsight.transforms.images.pixels import decode
from wordsight.transforms.inputs.frames import read_frame
from wordsight.transforms.inputs.layout import Entry

BOX, CROP = (20, 60, 50, 80), np.s_[54:86, 14:56]
ON = np.zeros((100, 140), bool)
ON[60:80, 20:50] = True
COLOUR = np.where(ON[..., None], (20, 60, 210), 150).astype(np.uint8)
DEPTH = np.where(ON, 640, 810).astype(np.uint16)
MASK = ON.astype(np.uint8) * 255
NOISE = np.random.default_rng(0).random(ON.shape)


def crops_of(images, settings):
    crops, _ = read_views(images, settings, focal_length=570.3)
    return crops


def saved(image, file_format="PNG", **options):
    buffer = io.BytesIO()
    if file_format == "NPY":
        np.save(buffer, image)
    else:
        (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(buffer, file_format, **options)
    return buffer.getvalue()


def paletted(indices, palette):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(palette)
    return image


def orientation(value):
    exif = Image.Exif()
    exif[0x0112] = value
    return exif


def ingested(files, is_crop=False, **settings):
    entry = Entry("frame", "object", None, {role: role for role in files}, is_crop)
    row, rejects = read_frame(entry, files, InputConfig(**settings))
    if row is None:
        return None, dict(rejects)
    stored = decode(row["colour"], row["depth"], row["mask"])
    assert stored.digest() == row["pixels"]
    assert (row["has_depth"], row["has_mask"]) == (stored.depth is not None, stored.mask is not None)
    assert Image.open(io.BytesIO(row["colour"])).format in ("PNG", "JPEG")
    if row["depth"]:
        assert row["depth"].startswith(b"\x89PNG")
        assert np.array_equal(Image.open(io.BytesIO(row["depth"])), stored.depth)
    if row["mask"]:
        assert np.array_equal(np.asarray(Image.open(io.BytesIO(row["mask"]))) != 0, stored.mask)
    return stored.cropped()[0], dict(rejects)


def look(images, **settings):
    return crops_of(images, InputConfig(**settings))


@pytest.fixture
def as_view(tmp_path):
    def as_view(files):
        for role, data in files.items():
            (tmp_path / f"my_{role}").write_bytes(data)
        return View(**{role: tmp_path / f"my_{role}" for role in files})

    return as_view


@pytest.fixture
def read(as_view):
    """The crop, which must be the same from a full frame, from a file named as a crop, and from `look`."""

    def read(settings=None, **files):
        files, settings = {"colour": saved(COLOUR)} | files, settings or {}
        (looked,) = look(as_view(files), **settings)
        for is_crop in (False, True):
            crop, rejects = ingested(files, is_crop, **settings)
            assert not rejects and crop.digest() == looked.digest()
        assert decode(**looked.encoded()).digest() == looked.digest()
        return looked

    return read


@pytest.fixture
def refused(as_view):
    """Checks that both doors name the file and the cause."""

    def refused(role, cause, **files):
        files = {"colour": saved(COLOUR)} | files
        crop, rejects = ingested(files)
        assert list(rejects) == [role] and cause in rejects[role]
        assert crop is None if role == "colour" else getattr(crop, role) is None
        with pytest.raises(WordsightError, match=f"my_{role}: .*{cause}"):
            look(as_view(files))

    return refused


def with_pieces(*pieces):
    mask = MASK.copy()
    for piece in pieces:
        mask[piece] = 255
    return mask


MASKS = {
    "palette with a grey background": saved(paletted(ON, [90, 90, 90, 0, 200, 0])),
    "palette with a black object": saved(paletted(ON, [255, 255, 255, 0, 0, 0])),
    "palette with white first": saved(paletted(~ON, [255, 255, 255, 0, 0, 0])),
    "ones": saved(ON.astype(np.uint8)),
    "16-bit label": saved(ON.astype(np.uint16) * 300),
    "labels 1 and 255": saved(np.where(np.arange(140) < 45, ON, MASK).astype(np.uint8)),
    "alpha": saved(np.dstack([COLOUR, MASK])),
    "one speck": saved(with_pieces(np.s_[3, 130])),
    "a blob far off": saved(with_pieces(np.s_[5:10, 120:125])),
    "specks near and far": saved(with_pieces(np.s_[3, 130], np.s_[57, 30], np.s_[90:92, 100:102])),
    "noise on the background": saved(np.where(ON, 250 + 5 * NOISE, 6 * NOISE).astype(np.uint8)),
    "noise with no zero": saved(np.where(ON, 240, 2 + 9 * NOISE).astype(np.uint8)),
    "jpeg": saved(MASK, "JPEG", quality=60),
    "jpeg in colour": saved(np.dstack([MASK] * 3), "JPEG"),
    "dim jpeg": saved(MASK // 3, "JPEG"),
    "once a jpeg": saved(Image.open(io.BytesIO(saved(MASK, "JPEG")))),
    "lossy webp": saved(MASK, "WEBP"),
    "probabilities": saved(np.where(ON, 0.9, 0.2 * NOISE), "NPY"),
    "logits": saved(np.where(ON, 4.0, -7.0)[None], "NPY"),
}


@pytest.mark.parametrize("kind", MASKS)
def test_a_mask_of_any_kind_gives_the_object(read, kind):
    crop = read(mask=MASKS[kind])
    assert np.array_equal(crop.colour, COLOUR[CROP]) and np.array_equal(crop.mask, ON[CROP])


@pytest.mark.parametrize(
    "mask", [np.where(NOISE < 0.03, 255 - MASK, MASK), cv2.GaussianBlur(MASK, (0, 0), 3)], ids=["salt", "soft"]
)
def test_salt_or_a_soft_edge_hardly_widens_the_crop(read, mask):
    np.testing.assert_allclose(read(mask=saved(mask)).mask.shape, (32, 42), atol=6)


@pytest.mark.parametrize(
    "pieces",
    [[np.s_[62:70, 110:118]], [np.s_[70, x : x + 7] for x in range(53, 130, 10)], [np.s_[57, 30]]],
    ids=["hidden in the middle", "a broken cable", "loose inside the crop"],
)
def test_an_object_in_pieces_stays_whole(read, pieces):
    mask = with_pieces(*pieces)
    assert read(mask=saved(mask)).mask.sum() == np.count_nonzero(mask)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (0 * MASK, "empty"),
        ((4 * NOISE).astype(np.uint8), "empty"),
        (NOISE < 0.02, "only specks"),
        (2 - ON.astype(np.uint8), "no background"),
        (MASK[:50, :70] + 9, "mask size is 70x50"),
    ],
)
def test_a_mask_that_marks_no_object_is_refused(refused, mask, cause):
    refused("mask", cause, mask=saved(mask))


def test_a_mask_of_the_whole_image_is_no_mask(read):
    assert read(mask=saved(np.full_like(MASK, 255))).mask is None


@pytest.mark.parametrize(("file_format", "options"), [("PNG", {}), ("WEBP", {"lossless": True})])
def test_a_cut_out_is_cropped_to_its_opaque_part(read, file_format, options):
    crop = read(colour=saved(np.dstack([COLOUR, with_pieces(np.s_[3, 130])]), file_format, **options))
    assert np.array_equal(crop.colour, np.where(ON[..., None], COLOUR, 128)[CROP])


def test_an_opaque_alpha_channel_is_no_mask_and_a_blank_one_is_refused(read, refused):
    assert read(colour=saved(Image.fromarray(COLOUR).convert("RGBA"))).mask is None
    refused("colour", "wholly transparent", colour=saved(np.dstack([COLOUR, 0 * MASK])))


@pytest.mark.parametrize("value", range(1, 9))
@pytest.mark.parametrize("made_on", ["stored", "upright", "tagged"])
def test_depth_and_mask_stay_on_the_object_under_any_exif_orientation(read, value, made_on):
    def upright(array):
        return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(saved(array, exif=orientation(value))))))

    def beside(array):
        options = {"exif": orientation(value)} if made_on == "tagged" else {}
        return saved(upright(array) if made_on == "upright" else array, **options)

    colour = saved(COLOUR, "JPEG", exif=orientation(value), quality=100, subsampling=0)
    crop = read(colour=colour, depth=beside(DEPTH), mask=beside(MASK))
    np.testing.assert_allclose(crop.colour.astype(int), upright(COLOUR[CROP]), atol=4)
    assert np.array_equal(crop.depth, upright(DEPTH[CROP]))


def test_a_mistyped_tag_does_not_stop_a_photograph_from_being_turned(read):
    turn = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 3, b"72\0\0")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + turn + resolution_as_text + bytes(4)
    crop = read(colour=saved(COLOUR, "JPEG", exif=exif, quality=100, subsampling=0))
    np.testing.assert_allclose(crop.colour.astype(int), np.rot90(COLOUR, -1), atol=4)


FILES = [
    *(saved(COLOUR[CROP], name, exif=orientation(6)) for name in ("PNG", "JPEG", "WEBP", "TIFF")),
    *(saved(DEPTH[CROP] / np.float32(1000), name) for name in ("TIFF", "NPY")),
    saved(paletted(ON[CROP], [9, 9, 9, 0, 200, 0]), transparency=0),
]


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(FILES), st.sampled_from(["colour", "depth", "mask"]), st.integers(0, 150), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_rejected_but_never_raises(data, role, start, damage):
    crop, rejects = ingested({"colour": saved(COLOUR[CROP]), role: data[:start] + damage + data[start + len(damage) :]})
    assert crop is not None or list(rejects) == ["colour"]


HOLED = np.where(NOISE < 0.2, 0, DEPTH).astype(np.uint16)
METRES = np.where(HOLED, HOLED / 1000, np.choose((NOISE * 20).astype(int) % 4, [np.nan, np.inf, -np.inf, -1]))
DEPTHS = {
    "65535": (saved(np.where(HOLED, HOLED, 65535).astype(np.uint16)), 0.001),
    "tenths": (saved(np.where(HOLED, HOLED * 10, 65535).astype(np.uint16)), 0.0001),
    "centimetres": (saved(HOLED // 10), 0.01),
    "float tiff": (saved(METRES.astype(np.float32), "TIFF"), 0.0001),
    "double tiff": (cv2.imencode(".tiff", METRES)[1].tobytes(), 0.001),
    "packed double tiff": (cv2.imencode(".tiff", METRES, [cv2.IMWRITE_TIFF_COMPRESSION, 8])[1].tobytes(), 0.001),
    "big-endian tiff": (saved(HOLED.astype(">u2"), "TIFF"), 0.001),
    "float npy": (saved(METRES, "NPY"), 0.001),
    "half npy": (saved(METRES.astype(np.float16)[..., None], "NPY"), 0.001),
    "signed npy": (saved(np.where(HOLED, HOLED.astype(np.int32), -1), "NPY"), 0.001),
}


@pytest.mark.parametrize("kind", DEPTHS)
def test_depth_of_any_kind_becomes_millimetres(read, kind):
    data, unit = DEPTHS[kind]
    assert np.array_equal(read({"depth_unit": unit}, depth=data).depth, HOLED)
    assert np.array_equal(read({"depth_unit": unit}, depth=data, mask=saved(MASK)).depth, HOLED[CROP])


@pytest.mark.parametrize("masked", [{}, {"mask": saved(MASK)}], ids=["alone", "masked"])
@pytest.mark.parametrize(
    "depth", [DEPTH * 10, DEPTH * 5, DEPTH // 10, DEPTH // 600, DEPTH.astype(np.float32), DEPTH / np.float32(1e6)]
)
def test_depth_in_a_wrong_unit_is_refused_and_names_the_setting(refused, depth, masked):
    refused("depth", "input.depth_unit", depth=saved(depth, "TIFF"), **masked)


def test_the_limit_on_distance_is_a_setting_and_spares_the_background(read):
    assert read({"max_distance": 10}, depth=saved(DEPTH * 10)).depth.max() == 8100
    assert read({"max_distance": 1}, depth=saved(DEPTH // 10)).depth.max() == 81
    crop = read(depth=saved(np.where(ON, 0.64, 70), "NPY"), mask=saved(MASK))
    assert np.array_equal(crop.depth, 640 * ON[CROP])


def test_a_crop_with_no_reading_has_no_depth(read):
    depth = DEPTH.copy()
    depth[CROP] = 65535
    assert read(depth=saved(depth), mask=saved(MASK)).depth is None


def test_a_pickle_is_never_loaded(refused):
    refused("depth", "pickles are never read", depth=saved(DEPTH.astype(object), "NPY"))


@pytest.mark.parametrize(
    "data",
    [
        saved(DEPTH),
        saved(COLOUR[..., 2].astype(np.uint16) * 16),
        saved(METRES.astype(np.float32), "TIFF"),
        saved(DEPTH, "NPY"),
        saved(ON),
        saved(MASK),
        saved(ON.astype(np.uint8) * 21),
        saved(paletted(ON, [0, 0, 0, 128, 0, 0])),
    ],
    ids=["depth", "12-bit", "float", "npy", "1-bit", "mask", "labels", "voc"],
)
def test_depth_and_labels_are_not_taken_for_colour(refused, data):
    refused("colour", "not taken for colour", colour=data)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_16_bit_colour_is_read_only_if_it_fills_the_range(read, refused, suffix):
    def in_16_bits(factor):
        return cv2.imencode(suffix, COLOUR[..., ::-1].astype(np.uint16) * factor)[1].tobytes()

    assert np.array_equal(read(colour=in_16_bits(257)).colour, COLOUR)
    refused("colour", "save it in 8 bits", colour=in_16_bits(16))


def test_webp_palette_and_grey_pictures_are_colour(read):
    assert np.array_equal(read(colour=saved(COLOUR, "WEBP", lossless=True)).colour, COLOUR)
    assert np.array_equal(read(colour=saved(Image.fromarray(COLOUR).quantize(4))).colour, COLOUR)
    for grey in (COLOUR[..., 0], (40 * NOISE).astype(np.uint8)):
        for data in (saved(grey), saved(grey.astype(np.uint16) * 257)):
            assert np.array_equal(read(colour=data).colour, np.dstack([grey] * 3))


@pytest.mark.parametrize(
    "candidate",
    [
        tuple(map(Image.fromarray, (COLOUR, DEPTH, MASK))),
        (torch.tensor(COLOUR), torch.tensor(DEPTH / 1000), torch.tensor(ON)),
        (COLOUR, DEPTH, torch.tensor(ON[None] * 0.9, dtype=torch.bfloat16, requires_grad=True)),
        View(COLOUR, DEPTH, box=torch.tensor(BOX, dtype=torch.float16, requires_grad=True)),
        View(COLOUR, DEPTH, box=torch.tensor([BOX])),
        View(COLOUR, DEPTH, box=list(torch.tensor(BOX))),
        View(COLOUR, DEPTH * 10, box=np.array(BOX), depth_unit=0.0001),
    ],
)
def test_look_takes_pillow_images_and_tensors_in_a_list_or_alone(candidate):
    for images in ([candidate], candidate):
        (crop,) = look(images)
        assert np.array_equal(crop.colour, COLOUR[CROP]) and np.array_equal(crop.depth, DEPTH[CROP])
        assert np.array_equal(crop.mask, ON[CROP])


def test_a_lone_pair_is_one_candidate_and_a_tuple_of_colour_images_is_several(as_view):
    view = as_view({"colour": saved(COLOUR), "depth": saved(DEPTH)})
    assert [crop.depth.max() for crop in look((view.colour, view.depth))] == [810]
    assert len(look((view.colour, COLOUR))) == len(look(np.stack([COLOUR] * 2))) == 2
    assert len(look(Image.open(view.colour))) == len(look((COLOUR, None, MASK))) == 1
    with pytest.raises(WordsightError, match="my_depth: .*not taken for colour"):
        look([view.colour, view.depth])


def test_look_uses_the_models_depth_settings_unless_a_view_has_its_own():
    views = [View(COLOUR, DEPTH * 10), View(COLOUR, DEPTH, depth_unit=0.001), View(COLOUR, DEPTH / 100, max_distance=9)]
    assert [crop.depth.max() for crop in look(views, depth_unit=0.0001)] == [810, 810, 8100]
    with pytest.raises(WordsightError, match="depth_unit is 1000"):
        look(View(COLOUR, DEPTH, depth_unit=1000))


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((0.1, 0.6, 0.4, 0.8), "fractions"),
        (torch.tensor([0, 0, 1.02, 1]), "fractions"),
        ((20, 60, float("nan"), 80), "four numbers"),
        (torch.tensor([*BOX, 0.9]), "four numbers"),
        ("left", "four numbers"),
        ((50, 80, 20, 60), "holds none"),
    ],
)
def test_a_box_that_is_not_in_pixels_is_refused(box, cause):
    with pytest.raises(WordsightError, match=cause):
        look(View(COLOUR, box=box))


def test_a_pillow_image_that_fails_to_load_is_named(as_view):
    with pytest.raises(WordsightError, match="my_colour: image is truncated"):
        look(Image.open(as_view({"colour": saved(COLOUR)[:-60]}).colour))


def test_reading_a_view_does_not_import_torch():
    script = "import sys, wordsight.model.views; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("name", ["osd", "ocid", "ycb"])
def test_real_objects_keep_their_masks_and_depth(data, name):
    folder = data / "scenes" / name
    unit = json.loads((folder / "camera.json").read_text())["depth_unit"]
    paths = sorted(folder.glob("*_objects.png"))
    assert paths
    for path in paths:
        labels, colour, depth = (
            np.asarray(Image.open(str(path).replace("_objects", f"_{role}"))) for role in ("objects", "colour", "depth")
        )
        for label in np.unique(labels[labels > 0]):
            (crop,) = look((colour, depth, labels == label), depth_unit=unit)
            assert crop.mask.sum() >= 0.99 * (labels == label).sum() and crop.depth is not None
