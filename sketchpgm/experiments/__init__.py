"""Experiments defined in YAML files.

`runner` executes these steps in order:

1. `schema` validates the file, and `design` expands it into arms (a model at a grid point),
   using `model_settings` and `grid`. `external` has the models that are not trained from a config.
2. `data` loads the sketches, and `protocols` divides them into folds.
3. `planning` lists the trials and training jobs, with `transforms` applied to the ink.
4. `jobs` runs the training jobs that are not in the `cache`.
5. `scores` evaluates the predictions; `tables` and `paper_tables` aggregate them. A timing
   experiment runs `timing` instead of steps 3 to 5.
6. `report` renders the HTML page, and `run_directory` writes the output files.
"""
