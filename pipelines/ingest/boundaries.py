"""Where one shard of frames ends and the next begins. A new frame moves no boundary but those next to it."""

import hashlib

import numpy as np

# A small set gets small shards, to keep every worker busy. A large one gets fewer files.
LARGE_SET = 4096
MOST_FRAMES_IF_SMALL, MOST_FRAMES_IF_LARGE = 64, 384
MOST_BYTES = 32 * 2**20


def split(frame_ids: list[str], sizes: list[int]) -> list[range]:
    """The positions of each shard's frames, in order. `sizes` are in bytes.

    A run that is too long for a shard is cut before the frame whose id has the lowest hash, and so on in both parts.
    """
    most_frames = MOST_FRAMES_IF_LARGE if len(frame_ids) >= LARGE_SET else MOST_FRAMES_IF_SMALL
    hashes = np.array([hashlib.sha256(frame_id.encode()).hexdigest()[:16] for frame_id in frame_ids], "S16")
    bytes_before = np.concatenate([[0], np.cumsum(sizes)])
    shards, uncut = [], [range(len(frame_ids))]
    while uncut:
        run = uncut.pop()
        fits = len(run) <= most_frames and bytes_before[run.stop] - bytes_before[run.start] <= MOST_BYTES
        if fits or len(run) == 1:
            shards.append(run)
        else:
            second = run.start + 1
            cut = second + int(hashes[second : run.stop].argmin())
            uncut += [range(cut, run.stop), range(run.start, cut)]
    return shards
