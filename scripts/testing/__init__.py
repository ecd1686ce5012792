# SPDX-License-Identifier: MIT
"""The parts of scripts/test."""
