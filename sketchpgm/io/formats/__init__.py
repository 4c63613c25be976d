"""One reader or writer per module. `sketchpgm.io` registers them."""
