"""All the SIMD intrinsics: `float64` for the DBN's kernels, and `float32` for neural networks."""
