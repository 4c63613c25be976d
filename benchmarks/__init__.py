"""Benchmarks of sketchpgm and its peers. Run `python -m benchmarks`; see docs/speed.md."""

import os

# Numerical libraries read these variables on first import, and child processes inherit them.
for _library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # Training the full recogniser uses two cores by default.
