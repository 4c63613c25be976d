"""The trained models: inference and storage. `sketchpgm.training` builds them."""
