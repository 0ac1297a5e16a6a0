import numpy as np
import pytest

from wordsight.transforms.evaluation.overlap import Overlap, box_ious, masks_of, match_boxes, overlap
from wordsight.transforms.scenes.layout import boxes_of


def row(labels):
    """The masks of an image one pixel high, written as a digit for each pixel."""
    return masks_of(np.array([[int(digit) for digit in labels]]))


@pytest.mark.parametrize(
    ("predicted", "true", "expected"),
    [
        ("2200111", "1100222", Overlap(1, 2, 2)),
        ("0000000", "0000000", Overlap(1, 0, 0)),
        ("0110000", "0000000", Overlap(0, 0, 0)),
        ("0000000", "0110000", Overlap(0, 0, 1)),
        ("1111111", "1111122", Overlap(10 / 14, 1, 2)),
        ("1112220", "1111110", Overlap(6 / 12, 0, 1)),
        ("1110000", "1111100", Overlap(0.75, 1, 1)),
        # Taking the largest overlap first would share 3 pixels, not 4.
        ("1111122", "2211111", Overlap(8 / 14, 0, 2)),
    ],
)
def test_overlap_agrees_with_sums_by_hand(predicted, true, expected):
    assert overlap(row(predicted), row(true)) == expected


def test_only_predictions_that_touch_no_object_are_ignored():
    assert overlap(row("1102203"), row("1110000"), ignore_unlabelled=True).f == 4 / 5
    assert overlap(row("1122203"), row("1110000"), ignore_unlabelled=True).f == 4 / 8


def test_pixels_without_a_label_count_for_nothing():
    assert overlap(row("1111"), row("1100"), labelled=row("1110")[0]).f == 4 / 5


def test_boxes_end_just_outside_their_masks():
    masks = np.zeros((2, 6, 8), bool)
    masks[0, 1:3, 2:7] = True
    assert boxes_of(masks).tolist() == [[2, 1, 7, 3], [0, 0, 0, 0]]


def test_box_iou_agrees_with_sums_by_hand():
    others = np.array([[1, 1, 3, 3], [5, 5, 6, 6], [0, 0, 2, 1]])
    assert box_ious(np.array([[0, 0, 2, 2]]), others).tolist() == [[1 / 7, 0, 0.5]]


def test_a_true_box_is_matched_once_and_only_at_half_iou():
    true = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]])
    predicted = np.array([[0, 0, 10, 8], [0, 0, 10, 9], [20, 0, 30, 4], [40, 0, 50, 5]])
    assert match_boxes(predicted, true) == {1: 0, 3: 2}
    assert match_boxes(predicted[:0], true) == match_boxes(predicted, true[:0]) == {}
