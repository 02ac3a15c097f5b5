import os

os.environ["OMP_NUM_THREADS"] = "1"  # as in a worker, and before anything loads torch

import pytest
from hypothesis import settings

from support import Bbench

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def bbench(tmp_path):
    """The real command, run in an empty folder."""
    return Bbench(tmp_path)
