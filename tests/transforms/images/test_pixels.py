import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from wordsight.transforms.images import depth
from wordsight.transforms.images.colour import histogram
from wordsight.transforms.images.pixels import BadImage, Pixels, decode_colour, decode_depth, decode_mask, encode
from wordsight.transforms.images.prepare import square

RGB = np.random.default_rng(0).integers(0, 4, (10, 14, 3), np.uint8) * 85


def saved(image, file_format="PNG", **options):
    image.save(buffer := io.BytesIO(), file_format, **options)
    return buffer.getvalue()


def test_palette_alpha_and_grey_images_read_as_their_colours():
    image = Image.fromarray(RGB)
    assert np.array_equal(decode_colour(saved(image.quantize(64))), RGB)
    assert np.array_equal(decode_colour(saved(image.convert("RGBA"))), RGB)
    grey = np.repeat(RGB[..., :1], 3, axis=2)
    assert np.array_equal(decode_colour(encode(RGB[..., 0])), grey)
    assert np.array_equal(decode_colour(encode(RGB[..., 0].astype(np.uint16) * 257)), grey)


def test_what_lies_under_transparent_pixels_is_hidden():
    assert (decode_colour(encode(np.dstack([RGB, 0 * RGB[..., 0]]))) == 128).all()


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown turned clockwise
    upright = np.kron(RGB, np.ones((16, 16, 1), np.uint8))
    shown = decode_colour(saved(Image.fromarray(np.rot90(upright)), "JPEG", exif=exif, quality=100, subsampling=0))
    np.testing.assert_allclose(shown.astype(int), upright, atol=4)


def test_depth_keeps_its_16_bits():
    values = np.array([[0, 1, 255, 256, 65535]], np.uint16)
    assert np.array_equal(decode_depth(cv2.imencode(".png", values)[1].tobytes()), values)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_masks_read_alike_in_any_mode(mode):
    mask = RGB[..., 0] > 100
    assert np.array_equal(decode_mask(saved(Image.fromarray(mask).convert(mode))), mask)


def test_a_stored_palette_mask_is_read_by_its_colours_as_when_it_was_hashed():
    image = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    image.putpalette([90, 90, 90, 0, 0, 0, 0, 200, 0])
    assert decode_mask(saved(image)).tolist() == [[True, False, True]]


@given(st.integers(0, len(encode(RGB)) - 30))
def test_a_file_cut_anywhere_is_refused(length):
    with pytest.raises(BadImage):
        decode_colour(encode(RGB)[:length])


@pytest.mark.parametrize("side", [9000, 12000, 100_000])
def test_an_image_past_the_limit_is_refused_from_its_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    data = encode(RGB)
    with pytest.raises(BadImage, match="limit of 64,000,000 pixels"):
        decode_colour(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@given(st.integers(0, 50), st.integers(0, 70), st.integers(1, 40), st.integers(1, 40))
def test_cropping_keeps_the_object_and_happens_once(top, left, height, width):
    mask = np.zeros((60, 80), bool)
    mask[top : top + height, left : left + width] = True
    frame = Pixels(np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8), None, mask)
    crop, (x, y) = frame.cropped()
    assert np.array_equal(crop.colour[crop.mask], frame.colour[mask])
    assert np.array_equal(crop.colour[0, 0], frame.colour[y, x])
    assert crop.cropped()[0].digest() == crop.digest()


def test_jet_is_red_near_blue_far_and_leaves_missing_readings_out():
    image = depth.jet(np.array([[700, 750, 800, 0]], np.uint16))[0]
    assert image[:3].argmax(1).tolist() == [0, 1, 2] and not image[3].any()


def test_normals_of_a_tilted_plane():
    z = 1000 / (1 - np.arange(-20, 21) / 570.3)  # the plane z = 1000 + x, at 45 degrees
    normal = depth.normals(np.tile(z, (41, 1)).round().astype(np.uint16), 570.3)[20, 20] / 127.5 - 1
    np.testing.assert_allclose(normal, [-(0.5**0.5), 0, 0.5**0.5], atol=0.04)


def test_size_is_in_millimetres_whatever_the_distance():
    for distance, box in ((500, (0, 0, 100, 60)), (1000, (10, 10, 60, 40))):
        np.testing.assert_allclose(np.exp(depth.size(np.full((99, 120), distance, np.uint16), box, 500)), [100, 60])


def test_squaring_repeats_the_borders():
    image = square(RGB, 14)
    assert np.array_equal(image[2:12], RGB) and np.array_equal(image[0], RGB[0]) and np.array_equal(image[13], RGB[9])


def test_the_histogram_puts_a_pure_colour_in_its_bin():
    for colour, expected in (((255, 0, 0), 0), ((0, 255, 0), 4), ((0, 0, 0), 12), ((255, 255, 255), 15)):
        np.testing.assert_allclose(histogram(np.full((9, 9, 3), colour, np.uint8)), np.eye(16)[expected], atol=2e-3)
