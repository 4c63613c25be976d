"""The compiled engine and its kernels. Importing a module of this package loads numba."""
