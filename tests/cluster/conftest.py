# SPDX-License-Identifier: MIT
"""Real cluster software. These tests have a boot of their own, since they change the guest."""

import pytest

from support.slurm import Cluster


@pytest.fixture(scope="session")
def cluster(top, build):
    with Cluster(top, build) as started:
        yield started


@pytest.fixture
def slurm(cluster):
    """The cluster, with no jobs before or after. A failure shows its logs."""
    yield cluster
    print(cluster.logs())
    cluster.cancel_all()
