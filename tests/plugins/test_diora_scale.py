"""DIORA's `init_scale`, which is newer than some stored runs."""

import numpy as np
import pytest

from bbench.running.experiment import Experiment
from bbench.running.grid import cells_of
from bbench_diora.model import initial_weights
from bbench_diora.options import DioraOptions

STORED = "aebf99ccc432fedfd8ce"  # a cell of tests/release/b7782bf


def cell(**options):
    options = {"batch_size": 4, **options}
    [only] = cells_of(
        Experiment(plugins=["diora"], corpora=["ngram:L=6,M=4,N=24"], epochs=3, options=options)
    )
    return only


def test_it_scales_the_same_draws_of_the_matrices_and_no_vector():
    usual, scaled = (
        initial_weights(np.random.default_rng(0), 9, DioraOptions(init_scale=scale)) for scale in (1, 0.25)
    )
    vectors = {"root.h", "root.c", "inside.bias", "outside.bias"}
    for name, weight in usual.items():
        np.testing.assert_array_equal(scaled[name], weight if name in vectors else weight / 4)
    assert scaled["inside"].std() == pytest.approx(0.25, rel=0.02)


@pytest.mark.parametrize("options", [{}, {"init_scale": 1}])
def test_the_default_keeps_the_identity_of_stored_runs(options):
    assert cell(**options).id == STORED


def test_another_scale_is_another_cell_and_is_recorded():
    scaled = cell(init_scale=0.1)
    assert len({STORED, scaled.id, cell(init_scale=0.2).id}) == 3
    assert scaled.changed_options == ("batch_size", "init_scale")
    assert DioraOptions.model_validate(scaled.options).init_scale == 0.1
