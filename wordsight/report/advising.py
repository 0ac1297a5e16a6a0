"""Running every check on a version's data."""

from collections import Counter, defaultdict
from statistics import fmean

import numpy as np

from wordsight.report.reading import Reading
from wordsight.store.shards import to_rows
from wordsight.transforms.insight import advice
from wordsight.transforms.insight.advice import Advice
from wordsight.transforms.insight.contents import Contents
from wordsight.transforms.training.sampling import fair_sample, lots

MOST_VIEWS = 50_000  # that are compared; a larger set gives a sample
FEWEST_RIVALS = 4


def advise(reading: Reading) -> list[Advice]:
    """All that was found, notable or not, with the most helpful first."""
    contents = reading.contents
    return advice.most_helpful_first(
        [
            advice.lone_categories(contents, reading.version.held_out),
            advice.objects_without_images(contents),
            advice.undescribed_objects(contents),
            advice.lone_words(reading.vocabulary),
            advice.unsuitable_descriptions(contents, reading.tokeniser),
            advice.unrecognised_objects(_wins(reading)),
            advice.stray_views(contents, *reading.looks(_views_to_compare(contents))),
            advice.shared_images(contents),
        ]
    )


def _wins(reading: Reading) -> dict[str, float]:
    """How often each held-out object beat a rival of another kind, for the objects that the model should recognise."""
    kind_of, categories = reading.contents.kind_of, reading.contents.categories
    sizes = Counter(map(kind_of, reading.contents.description_counts))
    contests = defaultdict(list)
    for name, rival, wins in to_rows(reading.table("rivals").read()):
        is_new_kind = name in categories and sizes[kind_of(name)] == 1
        if kind_of(name) != kind_of(rival) and (reading.has_text or not is_new_kind):
            contests[name].append(wins)
    return {name: fmean(wins) for name, wins in contests.items() if len(wins) >= FEWEST_RIVALS}


def _views_to_compare(contents: Contents) -> set[str]:
    """All of them, or in a large set some views of some objects."""
    names = np.array(list(contents.frame_counts), object)
    shuffled = names[np.argsort(lots(names, advice.SEED))][: advice.MOST_COMPARED]
    drawn = set(shuffled)
    frames = np.array([frame for frame, view in contents.views.items() if view.object_id in drawn], object)
    owners = lots((contents.views[frame].object_id for frame in frames), advice.SEED)
    return set(frames[fair_sample(owners, lots(frames, advice.SEED), MOST_VIEWS)])
