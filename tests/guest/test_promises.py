# SPDX-License-Identifier: MIT
"""The part of tests/promises that needs the module."""

from promises.surface import check, json_of
from support.jobs import Job
from support.programs import asicmon


def test_nothing_is_withdrawn_or_added_by_accident():
    asicmon("quota", "set", "--user", "nobody", "--tiles", 1)
    try:
        with Job("--tiles", 1, "--on", "sim0") as job:
            job.lease()
            check("leases", [*json_of("asicmon", "lease", "list", csv=True),
                             *json_of("asicmon", "quota", csv=True)])
    finally:
        asicmon("quota", "remove", "--user", "nobody")
