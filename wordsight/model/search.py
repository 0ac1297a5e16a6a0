"""Searching a version's stored frames."""

import polars as pl

from wordsight.model.scene import ranking
from wordsight.store.tables import Table
from wordsight.store.vectors import read_vectors
from wordsight.transforms.grounding.classifiers import log_sigmoid
from wordsight.transforms.grounding.scoring import Scored, Scorer


class FrameIndex:
    """Every frame, scored for every word."""

    def __init__(self, scorer: Scorer, features: Table, frames: Table) -> None:
        ids, vectors, has_depth = read_vectors(features)
        self._scorer, self._candidates = scorer, scorer.see(vectors, has_depth)
        names = pl.DataFrame(frames.read(["frame_id", "object_id", "category"]))
        self._names = pl.DataFrame({"frame_id": ids}).join(names, on="frame_id", how="left", maintain_order="left")

    def search(self, phrase: str, top: int, one_an_object: bool) -> pl.DataFrame:
        best = ranking(self._score(phrase), max(top, len(self._names)) if one_an_object and top > 0 else top)
        named = self._names[best["index"]].hstack(best.drop("index"))
        return named.unique("object_id", keep="first", maintain_order=True).head(top) if one_an_object else named

    def _score(self, text: str) -> Scored:
        """One word alone is judged by its classifier, so that the frames that fit are those annotated with it."""
        classifiers, phrase = self._scorer.classifiers, self._scorer.reader.read(text)
        is_one_word = len(phrase.wanted) == 1 and not (phrase.taught or phrase.denied or phrase.unknown)
        if not (is_one_word and classifiers.visual[row := phrase.wanted[0]]):
            return self._scorer.score(text, self._candidates)
        logits = self._candidates.logits[:, row]
        scores = log_sigmoid(logits)
        return Scored(phrase, {classifiers.word[row]: scores}, scores, logits >= self._scorer.cutoffs[row], True)
