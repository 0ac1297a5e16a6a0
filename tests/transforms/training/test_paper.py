import numpy as np
import pytest
import safetensors.torch
import torch

from benchmarks import published as recorded
from tests.helpers import cli_here, current, published, settings
from tests.networks import alexnet
from wordsight import WordsightError, load
from wordsight.transforms.encoders.finetune import augment, finetune
from wordsight.transforms.encoders.streams import Stream, bundle
from wordsight.transforms.evaluation.published import score_word
from wordsight.transforms.images.pixels import Pixels
from wordsight.transforms.text.words import paper_words
from wordsight.transforms.training.recipes.paper import PaperLabels, PaperRecipe, choose_negatives


def test_the_tokeniser_reproduces_the_authors_file(data):
    raw, theirs = (
        (data / recorded.DOCUMENTS.replace(".conf", end)).read_text().splitlines()
        for end in (".conf", "_stop_raw.conf")
    )
    assert [paper_words(line.split(",", 1)[1]) for line in raw] == [line.split(",", 1)[1].split() for line in theirs]


def test_the_authors_counts_of_words(data):
    labels = PaperLabels(PaperRecipe(documents := recorded.documents(data)), np.arange(1492))
    assert (len(documents.corpus.stems), np.count_nonzero(labels.positive_frames()), len(labels.vocabulary())) == (
        1899,
        418,
        207,
    )
    theirs = {
        line.partition(",")[0]
        for line in (data / "uw/recorded-run/groundTruthPrediction.csv").read_text().splitlines()[2:]
    }
    assert set(documents.corpus.stems[labels.vocabulary()]) == theirs


def test_the_published_scorer_replays_the_recorded_run(data):
    assert recorded.replay(data / "uw/recorded-run") == pytest.approx([0.91, 0.62, 0.70], abs=0.02)


@pytest.mark.slow
def test_the_ceiling_of_the_published_scorer(data):
    assert recorded.ceiling(recorded.documents(data), 100)[2] == pytest.approx(0.697, abs=0.01)


def test_a_perfect_classifier_with_one_positive_frame_cannot_reach_full_recall():
    rng = np.random.default_rng(0)
    scores = np.mean([score_word(["a"], list("bcdef"), ["a"], rng) for _ in range(500)], axis=0)
    assert scores == pytest.approx([1, (1 + 1 / 2 + 1 / 3) / 3, (1 + 2 / 3 + 1 / 2) / 3], abs=0.01)


def test_negatives_are_the_most_distant_three_quarters():
    # Each row drops its nearest, so the totals are 0.9, 0.8, 0.7 and 1.1.
    assert choose_negatives(np.array([[0.1, 0.5, 0.7, 0.6], [0.9, 0.3, 0.25, 0.5]])).tolist() == [3, 0, 1]


def test_caffenet_loads_at_full_size_with_its_shapes(tmp_path):
    state = alexnet(tmp_path / "caffenet.safetensors", (96, 256, 384, 384, 256), 4096, grouped=True)
    stream = Stream(bundle(tmp_path / "caffenet.safetensors"))
    assert torch.nn.Sequential(*list(stream.network)[:-8])(torch.zeros(1, 3, 227, 227)).shape == (1, 256, 6, 6)
    assert stream(torch.zeros(2, 227, 227, 3, dtype=torch.uint8)).shape == (2, 4096)
    assert all(map(torch.equal, list(stream.parameters())[::2], list(state.values())[:7]))


def test_weights_that_would_leave_layers_untrained_are_refused(tmp_path):
    state = alexnet(tmp_path / "net.pth", (8,) * 5, 16, grouped=False)
    torch.save({name: tensor for name, tensor in state.items() if "features.8" not in name}, tmp_path / "net.pth")
    with pytest.raises(WordsightError, match="4 convolutions"):
        Stream(bundle(tmp_path / "net.pth"))


def stripes(index):
    """Upright for even indices, and level for odd ones."""
    wave = np.sin(np.arange(80) / 3 + index) * 100 + 128
    image = np.broadcast_to(wave[:, None, None], (80, 80, 3)).astype(np.uint8)
    return Pixels(
        image if index % 2 else image.transpose(1, 0, 2).copy(), np.arange(6400, dtype=np.uint16).reshape(80, 80) + 1
    )


def test_caffenet_learns_and_resumes_from_a_checkpoint(tmp_path):
    alexnet(tmp_path / "net.pth", (16,) * 5, 64, grouped=False)
    config = settings("encoder.size=67", "encoder.border=8", "fusion.batch=16", "fusion.stream_epochs=15", name="paper")
    stream, classes = Stream(bundle(tmp_path / "net.pth")), np.arange(64) % 2
    checkpoints = list(finetune(stream, "colour", stripes, classes, config, None))
    head = safetensors.torch.load(checkpoints[-1])
    unseen = np.stack([augment(stripes(i), "colour", config.encoder, np.random.default_rng(i)) for i in range(64, 128)])
    assert (
        (stream(torch.tensor(unseen)) @ head["1.weight"].T + head["1.bias"]).argmax(1).numpy() == classes
    ).mean() > 0.95
    resumed = finetune(Stream(bundle(tmp_path / "net.pth")), "colour", stripes, classes, config, checkpoints[11])
    assert list(resumed) == checkpoints[12:]


def test_half_of_the_depth_samples_lose_patches():
    encoder = settings(name="paper").encoder
    samples = [augment(stripes(0), "depth", encoder, np.random.default_rng(seed)) for seed in range(200)]
    assert {sample.shape for sample in samples} == {(227, 227, 3)}
    assert np.mean([(sample.max(2) == 0).any() for sample in samples]) == pytest.approx(0.5, abs=0.12)


def check_paper_run(data, store, *options):
    places = ["--images", data / "uw/rgbd-dataset", "--descriptions", data / recorded.DOCUMENTS, "--store", store]
    result = cli_here("run", "--preset", "paper", *places, *options)
    assert "1,453 described frames are missing" in result.out and "39 of frames" in result.out
    tables = published(store)
    assert tables["features"]["vector"].type.list_size == 51 and set(
        tables["classifiers"]["threshold"].to_pylist()
    ) == {0.5}
    model = load(store)
    networks = ["pretrained", "colour", "depth", "fusion", "colour_graph", "depth_graph"]
    assert len({model.record.weights[name] for name in networks}) == len(networks)
    stem = data / "uw/rgbd-dataset/apple/apple_1" / tables["features"]["frame_id"][0].as_py()
    scene = model.look([tuple(f"{stem}_{role}crop.png" for role in ("", "depth", "mask"))])
    np.testing.assert_allclose(scene.vectors[0], tables["features"]["vector"][0].as_py(), atol=0.02)
    evaluation = cli_here("evaluate", "--store", store, "--protocol", "published", "--repeats", 3)
    assert "ceiling" in evaluation.out and "published scorer" in evaluation.out and current(store)["model"] == "v1"


@pytest.mark.usefixtures("gensim")
@pytest.mark.slow
def test_the_preset_runs_on_the_uw_sample_with_a_small_caffenet(data, tmp_path, shared_ray):
    alexnet(tmp_path / "net.pth", (16,) * 5, 64, grouped=False)
    small = [f"encoder.model={tmp_path}/net.pth", "encoder.size=67", "fusion.stream_epochs=1", "fusion.width=128"]
    check_paper_run(data, tmp_path / "store", *(f"--set={setting}" for setting in small))


@pytest.mark.slow
@pytest.mark.usefixtures("gensim")
def test_the_preset_runs_on_the_uw_sample_as_it_is(data, tmp_path, shared_ray):
    check_paper_run(data, tmp_path / "store")
