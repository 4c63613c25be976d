"""Parameterised distributions: probability tables and continuous emission families."""
