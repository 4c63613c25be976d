"""Sources of labelled ink.

`corpora` downloads public corpora. `generate` synthesises sketches: a domain package, such as
`analog`, decides what is drawn, and `pen` simulates the writer who draws it.
"""

from sketchpgm.datasets.generation import Domain, generate, iter_generate

__all__ = ["Domain", "generate", "iter_generate"]
