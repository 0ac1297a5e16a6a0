"""The few fitted numbers that join a phrase's words and its text into one score, and decide whether it fits."""

from wordsight.schemas.section import Section


class Weights(Section):
    """Of each kind of evidence, in log-odds that a candidate is what a phrase describes."""

    words: float
    text: float
    memory: float
    bias: float


class Trust(Section):
    """How far to trust the training data, in log-odds, by how much of it stands behind a candidate and a phrase."""

    image: float
    phrase: float
    bias: float


class Blend(Section):
    """The defaults serve until there are objects to hold out, and the fit is drawn towards them."""

    familiar: Weights = Weights(words=1.0, text=0.2, memory=0.9, bias=-3.0)
    novel: Weights = Weights(words=0.2, text=0.9, memory=0.0, bias=-3.5)
    trust: Trust = Trust(image=2.0, phrase=2.0, bias=-3.0)
    threshold: float = -0.5  # the score from which a candidate fits
    descriptions: int = 1  # how many the words were learnt from
