"""The training of both models. Recognition does not import this package."""
