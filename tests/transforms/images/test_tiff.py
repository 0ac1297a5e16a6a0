import cv2
import numpy as np
import pytest
from PIL import TiffImagePlugin

from wordsight.transforms.images import tiff
from wordsight.transforms.images.pictures import Picture
from wordsight.transforms.images.pixels import BadImage

METRES = np.random.default_rng(0).uniform(0.5, 2, (20, 30))


def as_tiff(compression=cv2.IMWRITE_TIFF_COMPRESSION_NONE):
    _, data = cv2.imencode(".tiff", METRES, [cv2.IMWRITE_TIFF_COMPRESSION, compression])
    return data.tobytes()


@pytest.fixture
def stock_pillow(monkeypatch):
    monkeypatch.delitem(TiffImagePlugin.OPEN_INFO, tiff._LAYOUT)


@pytest.mark.parametrize("compression", [cv2.IMWRITE_TIFF_COMPRESSION_NONE, cv2.IMWRITE_TIFF_COMPRESSION_ADOBE_DEFLATE])
def test_64_bit_depth_is_read_without_the_entry_in_pillows_table(stock_pillow, compression):
    np.testing.assert_array_equal(Picture.of(as_tiff(compression)).values, METRES.astype(np.float32))


def test_the_limit_on_pixels_holds_without_that_entry(stock_pillow, monkeypatch):
    monkeypatch.setattr(tiff, "MAX_PIXELS", METRES.size - 1)
    with pytest.raises(BadImage, match="more than the limit"):
        Picture.of(as_tiff())


@pytest.mark.filterwarnings("ignore:.*Corrupt EXIF")
@pytest.mark.parametrize("length", [4, 7, 100])
def test_a_tiff_that_is_cut_short_is_refused(stock_pillow, length):
    with pytest.raises(BadImage):
        Picture.of(as_tiff()[:length])
