"""What would help a version most. Each check counts one weakness of its data, and names the cases."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median

import numpy as np

from wordsight.schemas.scores import HeldOutScores
from wordsight.transforms.gate.misplaced import MOST_COMPARED, misplaced, well_described
from wordsight.transforms.insight.contents import Contents
from wordsight.transforms.insight.strays import strays
from wordsight.transforms.insight.vocabulary import Entry
from wordsight.transforms.text.words import Tokeniser
from wordsight.transforms.training.corpus import NO_GROUP, Corpus
from wordsight.transforms.training.sampling import lots

# Every data set has some of each weakness. These are the shares from which one is worth acting on.
NOTABLE_GAP = 0.1  # of what could have been collected
NOTABLE_LONE_WORDS = 0.4  # of the common words
NOTABLE_DESCRIPTIONS = 0.012  # that seem wrong
NOTABLE_VIEWS = 0.005  # that seem wrong
FEWEST_DESCRIPTIONS = 2  # for an object to be an example of any word
COMMON_WORD = 5  # descriptions
FAR_BELOW = 0.2  # the usual share of contests that an object wins
SEED = [0]


@dataclass(frozen=True)
class Case:
    id: str  # of a category, an object, a word, a description or a frame
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.id} ({self.detail})" if self.detail else self.id


@dataclass(frozen=True)
class Advice:
    kind: str
    count: int
    total: int
    notable: bool  # whether it is common enough to act on
    finding: str
    action: str
    cases: list[Case]


def _advice(kind: str, cases: list[Case], total: int, notable_share: float, finding: str, action: str) -> Advice:
    """`finding` follows the counts, as in "3 of 8"."""
    notable = bool(cases) and len(cases) >= notable_share * total
    return Advice(kind, len(cases), total, notable, f"{len(cases):,} of {total:,} {finding}", action, cases)


def most_helpful_first(advice: list[Advice]) -> list[Advice]:
    found = [each for each in advice if each.count]
    return sorted(found, key=lambda each: (not each.notable, -each.count / each.total))


def lone_categories(contents: Contents, scores: HeldOutScores | None) -> Advice:
    sizes = Counter(contents.categories.values())
    finding = "categories have only one object. When it is held out, none is left to learn or test its kind's words on."
    known, new = (scores.scores.get(name) if scores else None for name in ("top1_known_kinds", "top1_new_kinds"))
    if known and new:
        finding += f" The model is right on {new.mean:.1%} of objects of new kinds, and {known.mean:.1%} of the others."
    cases = [Case(name) for name, size in sorted(sizes.items()) if size == 1]
    action = "Add another object or two of each of these categories, with images and descriptions."
    return _advice("one_object_categories", cases, len(sizes), NOTABLE_GAP, finding, action)


def objects_without_images(contents: Contents) -> Advice:
    counts = Counter(description.object_id for description in contents.without_images)
    cases = [Case(name) for name, _ in counts.most_common()]
    finding = f"described objects have no images, so {counts.total():,} descriptions go unused."
    action = "Add their images. If you have them already, make the ids in the descriptions match their folders."
    total = len(counts) + len(contents.description_counts)
    return _advice("objects_without_images", cases, total, NOTABLE_GAP, finding, action)


def undescribed_objects(contents: Contents) -> Advice:
    objects = sorted(contents.frame_counts)
    cases = [Case(name) for name in objects if contents.description_counts[name] < FEWEST_DESCRIPTIONS]
    finding = "objects have images but fewer than two descriptions, so they teach little and test no word."
    action = "Ask a few people to describe each of them."
    return _advice("undescribed_objects", cases, len(objects), NOTABLE_GAP, finding, action)


def lone_words(vocabulary: list[Entry]) -> Advice:
    common = [entry for entry in vocabulary if entry.visual and entry.support and entry.descriptions >= COMMON_WORD]
    cases = [Case(entry.word) for entry in sorted(common, key=lambda entry: -entry.descriptions) if entry.support == 1]
    finding = "common words rest on one object. Such a word may mean only that object, and it cannot be tested."
    action = "Add other objects that people would use these words for."
    return _advice("one_object_words", cases, len(common), NOTABLE_LONE_WORDS, finding, action)


def unsuitable_descriptions(contents: Contents, tokeniser: Tokeniser) -> Advice:
    """An object's other descriptions say what its images show, and say it more surely than a model fitted on them."""
    names = np.array(sorted(well_described(contents.description_counts)), object)
    names = names[np.sort(np.argsort(lots(names, SEED))[:MOST_COMPARED])]
    index_of = {name: index for index, name in enumerate(names)}
    checked = [description for description in contents.used if description.object_id in index_of]
    cases = []
    if checked:
        owners = np.array([index_of[description.object_id] for description in checked])
        corpus = Corpus.of([each.text for each in checked], owners, np.full(len(checked), NO_GROUP), tokeniser)
        kinds = np.unique([contents.kind_of(name) for name in names], return_inverse=True)[1]
        suspects = misplaced(corpus, np.arange(len(names)), kinds)
        for suspect in sorted(suspects, key=lambda suspect: -suspect.lead):
            description = checked[suspect.row]
            detail = f'"{description.text}" is given for {description.object_id}, but suits {names[suspect.suits]}'
            cases.append(Case(description.id, detail))
    finding = "descriptions suit another kind of object far better than the one in their images."
    action = "Read them, and mend the ids of those that are wrong."
    return _advice("unsuitable_descriptions", cases, len(checked), NOTABLE_DESCRIPTIONS, finding, action)


def unrecognised_objects(wins: dict[str, float]) -> Advice:
    """For objects whose descriptions agree with each other, but not with the images. `wins` is from `rivals`."""
    usual = median(wins.values() or [0])
    worst_first = sorted(wins.items(), key=lambda item: item[1])
    cases = [
        Case(name, f"it beats a rival {share:.0%} of the time, where {usual:.0%} is usual")
        for name, share in worst_first
        if share < usual - FAR_BELOW
    ]
    finding = "objects are often not picked out by their own descriptions, when they are held out."
    action = "Check that their descriptions were written for their images. If so, add other objects like them."
    return _advice("unrecognised_objects", cases, len(wins), NOTABLE_DESCRIPTIONS, finding, action)


def stray_views(contents: Contents, frame_ids: list[str], looks: np.ndarray) -> Advice:
    """`looks` has the colour stream's vectors of those frames."""
    names, objects = np.unique([contents.views[frame].object_id for frame in frame_ids], return_inverse=True)
    kinds = np.unique([contents.kind_of(name) for name in names], return_inverse=True)[1]
    cases = [
        Case(frame_ids[row], f"it is filed under {names[objects[row]]}, but looks like {names[resembles]}")
        for row, resembles in strays(looks, objects, kinds)
    ]
    finding = "views look much more like another kind of object than like their own object's other views."
    action = "Look at them, and move or remove those that are in the wrong folder."
    return _advice("stray_views", cases, len(frame_ids), NOTABLE_VIEWS, finding, action)


def shared_images(contents: Contents) -> Advice:
    frames_of: dict[str, dict[str, str]] = defaultdict(dict)  # for each picture, a frame of each object that has it
    for frame_id, view in contents.views.items():
        frames_of[view.pixels].setdefault(view.object_id, frame_id)
    copies = [list(frames.values()) for frames in frames_of.values() if len(frames) > 1]
    cases = [Case(copy, f"it is the same as {first}") for first, *others in copies for copy in others]
    finding = "frames are copies of another object's. A held-out object may then have been seen, which flatters scores."
    action = "Keep each image under one object."
    return _advice("shared_images", cases, len(contents.views), NOTABLE_VIEWS, finding, action)
