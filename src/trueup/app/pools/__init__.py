"""Tickets, and the pools' machines as operators and borrowers see them."""
