"""Fitting the blend and its threshold on objects that the classifiers behind them never saw."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from wordsight.schemas.blend import Blend, Trust, Weights
from wordsight.transforms.grounding.open_scoring import Evidence, OpenScorer
from wordsight.transforms.grounding.phrases import Phrase
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.sampling import evenly_spaced, overview

# From each fold. Eleven numbers need no more.
MOST_DESCRIPTIONS, MOST_FRAMES, VIEWS = 1000, 128, 4
# The loss imagines choosing among this many rivals, and refusing a scene of this many.
RIVALS, SCENE = 15, 5
SCENES_DRAWN = 8
# How firmly each weight is drawn to its default. The weights for novel things are held more firmly, because a set of
# familiar things says little about them. With few objects, all are.
PULL, NOVEL_PULL, FEW_OBJECTS = 0.02, 0.1, 30
# New objects are accepted a little more often than those that set the threshold, so it aims below the rate asked for.
HEADROOM = 0.85
# The threshold is raised for as long as that costs fewer right answers than this.
CHEAP_LOSS = 0.02


@dataclass(frozen=True)
class Sample:
    """Some descriptions and frames of held-out objects, as a fold's model sees them."""

    scorer: OpenScorer
    phrases: list[Phrase]
    evidence: list[Evidence]
    is_own: np.ndarray  # (phrases, frames): whether the frame shows the object described
    is_wrong: np.ndarray  # whether it shows an object of another category
    objects: int

    @classmethod
    def of(cls, scorer: OpenScorer, data: Dataset, rows: np.ndarray) -> "Sample":
        rows = rows[evenly_spaced(data.objects[rows], VIEWS)]
        rows = rows[overview(data.objects[rows], MOST_FRAMES)]
        owners = data.objects[rows]
        descriptions = np.flatnonzero(np.isin(data.corpus.objects, owners))
        descriptions = descriptions[overview(data.corpus.objects[descriptions], MOST_DESCRIPTIONS)]
        read = {index: scorer.reader.read(data.corpus.texts[index]) for index in descriptions}
        asking = {index: phrase for index, phrase in read.items() if phrase.wants_something}
        targets = data.corpus.objects[list(asking)]

        candidates = scorer.see(data.vectors[rows], data.has_depth[rows])
        is_own = targets[:, None] == owners
        is_wrong = data.categories[targets][:, None] != data.categories[owners]
        evidence = [scorer.evidence(phrase, candidates) for phrase in asking.values()]
        return cls(
            scorer, list(asking.values()), evidence, is_own, is_wrong if is_wrong.any() else ~is_own, len(set(owners))
        )


def calibrate(samples: list[Sample], false_acceptance: float) -> Blend:
    """With no sample to learn from, it gives the defaults."""
    samples = [sample for sample in samples if sample.is_wrong.any()]
    if not samples:
        return Blend()
    blend = _fit_weights(samples)
    return blend.model_copy(update={"threshold": _fit_threshold(samples, blend, false_acceptance)})


def _fit_weights(samples: list[Sample]) -> Blend:
    default = Blend()
    starts = [
        torch.tensor(list(part.model_dump().values())) for part in (default.familiar, default.novel, default.trust)
    ]
    familiar, novel, trust = fitted = [start.clone().requires_grad_() for start in starts]
    firmness = 1 + FEW_OBJECTS / sum(sample.objects for sample in samples)
    tensors = [_tensors(sample) for sample in samples]
    optimiser = torch.optim.LBFGS(fitted, max_iter=40, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        losses = []
        for evidence, support, known_share, is_own, is_wrong in tensors:
            trusted = known_share * torch.sigmoid(support @ trust)
            scores = trusted * (evidence @ familiar) + (1 - trusted) * (evidence @ novel)
            losses.append(_loss(scores, is_own, is_wrong))
        pulls = zip((PULL, NOVEL_PULL, PULL), fitted, starts, strict=True)
        total = torch.stack(losses).mean() + firmness * sum(
            pull * (now - start).square().sum() for pull, now, start in pulls
        )
        total.backward()
        return total.detach()

    optimiser.step(objective)
    return Blend(
        familiar=Weights(**dict(zip(Weights.model_fields, familiar.tolist(), strict=True))),
        novel=Weights(**dict(zip(Weights.model_fields, novel.tolist(), strict=True))),
        trust=Trust(**dict(zip(Trust.model_fields, trust.tolist(), strict=True))),
    )


def _tensors(sample: Sample) -> tuple[Tensor, ...]:
    """The evidence and the support as (phrases, frames, n), in the order of the fields of Weights and of Trust."""
    ones = np.ones(sample.is_own.shape[1])
    evidence = np.array([[each.words.sum(1), each.text, each.memory, ones] for each in sample.evidence], np.float32)
    support = np.array([[each.image_support, each.phrase_support * ones, ones] for each in sample.evidence], np.float32)
    return (
        torch.tensor(evidence).mT,
        torch.tensor(support).mT,
        torch.tensor([[each.known_share] for each in sample.evidence]),
        torch.tensor(sample.is_own),
        torch.tensor(sample.is_wrong),
    )


def _loss(scores: Tensor, is_own: Tensor, is_wrong: Tensor) -> Tensor:
    """The log losses of choosing the right object among rivals, of accepting it, and of refusing the wrong ones."""
    own, wrong = is_own / is_own.sum(1, keepdim=True), is_wrong / is_wrong.sum(1, keepdim=True).clamp_min(1)
    rivals = torch.logsumexp(scores + (RIVALS * wrong).clamp_min(1e-30).log(), dim=1, keepdim=True)
    return (own * (softplus(rivals - scores) + softplus(-scores)) + SCENE * wrong * softplus(scores)).sum(1).mean()


def _fit_threshold(samples: list[Sample], blend: Blend, false_acceptance: float) -> float:
    """The lowest at which that share of scenes without the object have a fit, or a higher one if it costs nothing."""
    rng, right, best_wrong = np.random.default_rng(0), [], []
    for sample in samples:
        weighed = (sample.scorer.weigh(*pair, blend) for pair in zip(sample.phrases, sample.evidence, strict=True))
        confidences = np.array([confidence for _, confidence in weighed])
        right.append(confidences[sample.is_own])
        for confidence, is_wrong in zip(confidences, sample.is_wrong, strict=True):
            if is_wrong.any():
                best_wrong.append(rng.choice(confidence[is_wrong], (SCENES_DRAWN, SCENE)).max(1))
    lowest = np.quantile(np.concatenate(best_wrong), 1 - HEADROOM * false_acceptance)
    highest = np.quantile(np.concatenate(right), CHEAP_LOSS)
    return float(max(lowest, (lowest + highest) / 2))
