"""Products are right with torch's private oneDNN operators, without them, and if their meaning changes."""

import numpy as np
import pytest
import torch
from scipy.special import erf

from wordsight.transforms import onednn
from wordsight.transforms.devices import Product, inner


@pytest.fixture(autouse=True)
def operators_tried_afresh():
    onednn.gives_right_answers.cache_clear()
    yield
    onednn.gives_right_answers.cache_clear()


def assert_products_are_right():
    rng = np.random.default_rng(0)
    a, matrix, bias = (rng.normal(size=shape).astype(np.float32) for shape in [(5, 7), (3, 7), (3,)])
    with_bias = a @ matrix.T + bias
    activated = with_bias * (1 + erf(with_bias / np.sqrt(2))) / 2

    product = Product(torch.tensor(matrix))
    np.testing.assert_allclose(inner(torch.tensor(a), torch.tensor(matrix)), a @ matrix.T, atol=1e-5)
    np.testing.assert_allclose(product(torch.tensor(a), torch.tensor(bias)), with_bias, atol=1e-5)
    np.testing.assert_allclose(product(torch.tensor(a), torch.tensor(bias), gelu=True), activated, atol=1e-5)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs a torch that is built with oneDNN")
def test_this_torch_still_has_the_fast_product():
    assert Product(torch.ones(2, 2)).packed
    assert_products_are_right()


def removed(*arguments):
    raise AttributeError("no such operator")


def with_fewer_arguments(a, matrix):
    return a @ matrix.T


def ignoring_the_bias(a, matrix, *others):
    return a @ matrix.to_dense().T


@pytest.mark.parametrize(
    ("name", "operator"),
    [
        ("_linear_pointwise", removed),
        ("_reorder_linear_weight", removed),
        ("_linear_pointwise", with_fewer_arguments),
        ("_linear_pointwise", ignoring_the_bias),
    ],
)
def test_a_missing_or_changed_operator_gives_the_public_product(monkeypatch, name, operator):
    monkeypatch.setattr(torch.ops.mkldnn, name, operator, raising=False)
    assert_products_are_right()
