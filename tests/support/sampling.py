"""Keeps a plain run short: it takes a sample of the cases, and `--sweep` takes them all."""

import pytest


def sampled(cases, sample):
    """Parameters for the cases, of which only those in `sample` run without `--sweep`."""
    return [c if c in sample else pytest.param(c, marks=pytest.mark.sweep_only) for c in cases]
