"""Searching a version's stored frames."""

import polars as pl

from wordsight.model.scene import ranking
from wordsight.store.tables import Table
from wordsight.store.vectors import read_vectors
from wordsight.transforms.answers.decision import overall
from wordsight.transforms.answers.listener import Heard, Listener, Match
from wordsight.transforms.answers.looks import Looks
from wordsight.transforms.grounding.classifiers import log_sigmoid
from wordsight.transforms.grounding.scoring import Scorer


class FrameIndex:
    """Every frame, scored for every word."""

    def __init__(self, scorer: Scorer, features: Table, frames: Table) -> None:
        ids, vectors, has_depth = read_vectors(features)
        self._looks = Looks(scorer, scorer.see(vectors, has_depth))
        names = pl.DataFrame(frames.read(["frame_id", "object_id", "category"]))
        self._names = pl.DataFrame({"frame_id": ids}).join(names, on="frame_id", how="left", maintain_order="left")

    def search(self, phrase: str, top: int, one_an_object: bool) -> pl.DataFrame:
        heard = Listener(self._looks, None).hear(phrase)
        match = self._by_one_word(heard) or overall(heard, len(self._looks))
        best = ranking(match, heard.unknown, max(top, len(self._names)) if one_an_object and top > 0 else top)
        named = self._names[best["index"]].hstack(best.drop("index"))
        return named.unique("object_id", keep="first", maintain_order=True).head(top) if one_an_object else named

    def _by_one_word(self, heard: Heard) -> Match | None:
        """One word alone is judged by its classifier, so that the frames that fit are those annotated with it."""
        scorer, targets = self._looks.scorer, heard.request.targets
        if len(targets) != 1 or not heard.is_understood or heard.unknown or targets[0].excluded or targets[0].among:
            return None
        phrase = scorer.reader.read(targets[0].words)
        is_one_word = len(phrase.wanted) == 1 and not (phrase.taught or phrase.denied)
        if not (is_one_word and scorer.classifiers.visual[row := phrase.wanted[0]]):
            return None
        logits = self._looks.candidates.logits[:, row]
        return Match({scorer.classifiers.word[row]: log_sigmoid(logits)}, logits - scorer.cutoffs[row])
