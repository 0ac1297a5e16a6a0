"""Picking an object from a real description, beside the zero-shot peers on the same scenes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import wordsight
from benchmarks import zero_shot
from wordsight.pipelines.train.inputs import Inputs
from wordsight.store import weights
from wordsight.transforms.encoders.loading import Loader
from wordsight.transforms.evaluation import heldout
from wordsight.transforms.evaluation.picking import Picks, judge_of, pick
from wordsight.transforms.images.pixels import decode
from wordsight.transforms.training.corpus import Corpus
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.grounder import Grounder
from wordsight.transforms.training.recipes import tokeniser_for
from wordsight.transforms.training.sampling import assign_folds, fold_count
from wordsight.transforms.training.texts import TextVectors
from wordsight.transforms.training.tuning import Validator, grid


@dataclass(frozen=True)
class Contest:
    """Each array has an entry for each description."""

    objects: np.ndarray  # the object that it describes
    ours: dict[str, np.ndarray]  # by score
    peers: dict[str, np.ndarray]  # top-1, by peer
    chance: float

    def mean(self, score: str) -> float:
        return float(self.ours[score].mean())

    def lead(self) -> tuple[float, float]:
        """Top-1 less the best peer's, and its standard error. An object's descriptions are not independent."""
        difference = self.ours["top1"] - max(self.peers.values(), key=np.mean)
        _, which = np.unique(self.objects, return_inverse=True)
        by_object = np.bincount(which, difference - difference.mean())
        return float(difference.mean()), float(np.linalg.norm(by_object) / len(difference))

    def __str__(self) -> str:
        ours = ", ".join(f"{name} {values.mean():.3f}" for name, values in self.ours.items())
        peers = ", ".join(f"{name} {values.mean():.3f}" for name, values in self.peers.items())
        return "{}; {}; chance {:.3f}; lead {:+.3f} ± {:.3f}".format(ours, peers, self.chance, *self.lead())


def held_out(model: wordsight.Model, share: float = 1) -> Contest:
    """Tune, fit and calibrate on `share` of the training objects' descriptions, and ask all of the others'."""
    peers = zero_shot.PEERS
    inputs = Inputs.of_version(model.store, model.record)
    data = inputs.for_folds()
    colours = {frame.frame_id: file for frame, [file] in inputs.frames.images(set(data.frame_ids), ["colour"])}
    images = [decode(colours[frame], None, None).colour for frame in data.frame_ids]
    cosines = {peer: zero_shot.cosines(peer, data.corpus.texts, images) for peer in peers}

    ours, theirs = [], {peer: [] for peer in peers}
    for grounder, rows, seed in _folds(_with_share(data, share)):
        ours.append(pick(data, rows, judge_of(grounder.scorer(data), data, rows), seed))
        for peer in peers:
            scores = cosines[peer][:, rows]
            theirs[peer].append(pick(data, rows, lambda i, s=scores: (s[i], s[i] - 2), seed).scores["top1"])
    return Contest(
        objects=np.concatenate([data.corpus.objects[picks.descriptions] for picks in ours]),
        ours=_joined(ours),
        peers={peer: np.concatenate(folds) for peer, folds in theirs.items()},
        chance=float(np.mean([1 / picks.candidates for picks in ours])),
    )


def across_arithmetic(model: wordsight.Model) -> dict[str, tuple[float, float]]:
    """Each held-out score of fits on float32 vectors: when asked in float32, and when asked with the 8-bit exports."""
    inputs = Inputs.of_version(model.store, model.record)
    rounded = inputs.for_folds()
    exact = _in_float32(model, inputs, rounded)
    folds = list(_folds(exact))
    before, after = (
        _joined([pick(data, rows, judge_of(grounder.scorer(data), data, rows), seed) for grounder, rows, seed in folds])
        for data in (exact, rounded)
    )
    return {name: (float(before[name].mean()), float(after[name].mean())) for name in before}


def _folds(data: Dataset) -> Iterator[tuple[Grounder, np.ndarray, list[int]]]:
    """Each fold's fit, the rows that it has not seen, and the seed of their scenes."""
    validator = Validator(data)
    trials = [validator.trial(0, setting) for setting in grid(data.config.train)]
    for fold in range(fold_count(data)):
        _, grounder, _ = heldout.fit_fold(data, 0, fold, trials)
        yield grounder, np.flatnonzero(assign_folds(data, 0)[data.objects] == fold), [data.config.seed, 0, fold]


def _joined(folds: list[Picks]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([picks.scores[name] for picks in folds]) for name in folds[0].scores}


def _in_float32(model: wordsight.Model, inputs: Inputs, data: Dataset) -> Dataset:
    spec = model.spec.encoder.model_copy(update={"precision": "float32"})
    in_torch = Loader(spec, model.record.weights, partial(weights.read, model.store), has_gpu=True)
    roles = ["colour", "depth", "mask"]
    frames = {frame.frame_id: files for frame, files in inputs.frames.images(set(data.frame_ids), roles)}
    vectors, _ = in_torch.images().encode_all(data.frame_ids, lambda frame: decode(*frames[frame]))
    texts = data.texts.texts
    return replace(data, vectors=vectors, texts=TextVectors(texts, in_torch.text().encode(texts)))


def _with_share(data: Dataset, share: float) -> Dataset:
    """With a random share of each object's descriptions."""
    rng, corpus, kept = np.random.default_rng(0), data.corpus, []
    for each in np.unique(corpus.objects):
        own = np.flatnonzero(corpus.objects == each)
        kept += sorted(rng.choice(own, max(1, round(share * len(own))), replace=False))
    texts = [corpus.texts[index] for index in kept]
    return replace(data, corpus=Corpus.of(texts, corpus.objects[kept], corpus.frames[kept], tokeniser_for(data.config)))
