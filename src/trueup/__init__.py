"""Trueup makes real infrastructure match a description."""
