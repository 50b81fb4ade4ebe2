"""Keeps pools filled, and lends their machines to tickets."""
