"""Comparing a sample of the frames that changed between two versions with the frames that were there before."""

import random
from collections.abc import Iterable

import numpy as np

from wordsight.store.frames import Frame, Frames
from wordsight.transforms.gate import appearance
from wordsight.transforms.gate.appearance import Appearance
from wordsight.transforms.images.pixels import decode

SAMPLED_OBJECTS = 100
UNIT_ADVICE = "has the unit of depth changed? See input.depth_unit"


def find_shifts(old: Frames, new: Frames, focal_length: float, max_share: float) -> list[str]:
    """A sentence for each way in which more than `max_share` of the objects now look different."""
    old_frames = old.all
    known_pixels = {frame.pixels for frame in old_frames}
    changed = _one_an_object(frame for frame in new.all if frame.pixels not in known_pixels)
    if not changed:
        return []
    usual, by_id = _one_an_object(old_frames), {frame.frame_id: frame for frame in old_frames}
    of_known = [frame for name, frame in changed.items() if name in usual]
    of_added = [frame for name, frame in changed.items() if name not in usual]
    pairs = [(by_id.get(frame.frame_id, usual[frame.object_id]), frame) for frame in _sample(of_known)]
    earlier, added = _sample(list(usual.values())) if of_added else [], _sample(of_added)
    before = _appearances(old, [*earlier, *(frame for frame, _ in pairs)], focal_length)
    after = _appearances(new, [*added, *(frame for _, frame in pairs)], focal_length)

    def estimate(sampled: int) -> int:
        return round(sampled * len(of_known) / max(len(pairs), 1))

    with_depth = sum(frame.has_depth for frame in usual.values())
    shifts = []
    ratios = [ratio for was, now in pairs if (ratio := appearance.size_ratio(before[was], after[now]))]
    if (resized := estimate(len(ratios))) > max(1, max_share * with_depth):
        shifts.append(f"{resized:,} of its objects now measure {np.median(ratios):.2g} times their size; {UNIT_ADVICE}")
    # Another view may show another side, so only a frame that was replaced is expected to keep its colour.
    replaced = [(before[was], after[now]) for was, now in pairs if was.frame_id == now.frame_id]
    recoloured = estimate(sum(appearance.is_recoloured(*pair) for pair in replaced))
    if recoloured > max(1, max_share * len(usual)):
        shifts.append(f"{recoloured:,} of its objects have changed colour; are they the right images, in RGB order?")
    ratio = appearance.unit_ratio([before[frame] for frame in earlier], [after[frame] for frame in added])
    if ratio and sum(frame.has_depth for frame in of_added) > 1:
        shifts.append(f"the new objects are {ratio:.2g} times as far away and as large as its own; {UNIT_ADVICE}")
    return shifts


def _one_an_object(frames: Iterable[Frame]) -> dict[str, Frame]:
    """Each object's first frame, or its first with depth."""
    chosen: dict[str, Frame] = {}
    for frame in sorted(frames, key=lambda frame: not frame.has_depth):
        chosen.setdefault(frame.object_id, frame)
    return chosen


def _sample(frames: list[Frame]) -> list[Frame]:
    return random.Random(0).sample(frames, min(len(frames), SAMPLED_OBJECTS))


def _appearances(frames: Frames, wanted: list[Frame], focal_length: float) -> dict[Frame, Appearance]:
    found = frames.images({frame.frame_id for frame in wanted}, ["colour", "depth", "mask"])
    return {frame: Appearance.of(decode(*images), focal_length) for frame, images in found}
