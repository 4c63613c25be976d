"""The neural networks of the full recogniser, their gradients and their optimiser, in NumPy."""
