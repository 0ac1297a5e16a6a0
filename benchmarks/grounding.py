"""Picking an object from a real description, beside the zero-shot peers on the same scenes."""

from dataclasses import dataclass, replace

import numpy as np

import wordsight
from benchmarks import zero_shot
from wordsight.pipelines.train.inputs import Inputs
from wordsight.transforms.evaluation import heldout
from wordsight.transforms.evaluation.picking import judge_of, pick
from wordsight.transforms.images.pixels import decode
from wordsight.transforms.training.corpus import Corpus
from wordsight.transforms.training.dataset import Dataset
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


def held_out(model: wordsight.Model, share: float = 1, as_a_robot_too: bool = False) -> Contest:
    """Tune, fit and calibrate on `share` of the training objects' descriptions, and ask all of the others'.

    A robot asks the same fits with the exported networks. Its scores' names begin with "robot_".
    """
    peers = zero_shot.PEERS
    inputs = Inputs.of_version(model.store, model.record)
    data = inputs.for_folds()
    colours = {frame.frame_id: file for frame, [file] in inputs.frames.images(set(data.frame_ids), ["colour"])}
    images = [decode(colours[frame], None, None).colour for frame in data.frame_ids]
    cosines = {peer: zero_shot.cosines(peer, data.corpus.texts, images) for peer in peers}

    exported = _as_exported(model, inputs, data) if as_a_robot_too else None
    taught = _with_share(data, share)
    validator = Validator(taught)
    trials = [validator.trial(0, setting) for setting in grid(data.config.train)]
    ours, theirs = [], {peer: [] for peer in peers}
    for fold in range(fold_count(taught)):
        rows, seed = np.flatnonzero(assign_folds(taught, 0)[data.objects] == fold), [data.config.seed, 0, fold]
        _, grounder, _ = heldout.fit_fold(taught, 0, fold, trials)
        ours.append(pick(data, rows, judge_of(grounder.scorer(data), data, rows), seed))
        if exported:
            scores = pick(data, rows, judge_of(grounder.scorer(exported), exported, rows), seed).scores
            ours[-1].scores.update({f"robot_{name}": values for name, values in scores.items()})
        for peer in peers:
            scores = cosines[peer][:, rows]
            theirs[peer].append(pick(data, rows, lambda i, s=scores: (s[i], s[i] - 2), seed).scores["top1"])
    return Contest(
        objects=np.concatenate([data.corpus.objects[picks.descriptions] for picks in ours]),
        ours={name: np.concatenate([picks.scores[name] for picks in ours]) for name in ours[0].scores},
        peers={peer: np.concatenate(folds) for peer, folds in theirs.items()},
        chance=float(np.mean([1 / picks.candidates for picks in ours])),
    )


def _as_exported(model: wordsight.Model, inputs: Inputs, data: Dataset) -> Dataset:
    roles = ["colour", "depth", "mask"]
    frames = {frame.frame_id: decode(*files) for frame, files in inputs.frames.images(set(data.frame_ids), roles)}
    vectors, _ = model.network.encode([frames[frame] for frame in data.frame_ids])
    tokeniser = tokeniser_for(data.config)
    denied = {word.spelling for text in data.corpus.texts for word in tokeniser.words(text) if word.negated}
    texts = sorted({*map(tokeniser.asserted_text, data.corpus.texts), *denied})
    return replace(data, vectors=vectors, texts=TextVectors(texts, np.array(list(map(model.network.embed, texts)))))


def _with_share(data: Dataset, share: float) -> Dataset:
    """With a random share of each object's descriptions."""
    rng, corpus, kept = np.random.default_rng(0), data.corpus, []
    for each in np.unique(corpus.objects):
        own = np.flatnonzero(corpus.objects == each)
        kept += sorted(rng.choice(own, max(1, round(share * len(own))), replace=False))
    texts = [corpus.texts[index] for index in kept]
    return replace(data, corpus=Corpus.of(texts, corpus.objects[kept], corpus.frames[kept], tokeniser_for(data.config)))
