# SPDX-License-Identifier: MIT
"""What the test suites and the benchmarks share."""
