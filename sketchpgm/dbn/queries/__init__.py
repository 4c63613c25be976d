"""Queries written once over the chain's sparse transition graph, and shared by every engine."""
