"""Compilation of a declaration to a Markov chain, and of evidence to scores on its states."""
