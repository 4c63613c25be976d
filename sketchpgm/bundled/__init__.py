"""The trained models that ship with the package. `python -m sketchpgm.bundled` retrains them."""
