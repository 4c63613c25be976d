"""Continue the training of a full model on a few sketches, without its original data.

`labels` prepares the user's sketches, `sources` augments them, and `rehearsal` generates the ink on
which the model must keep its behaviour. `networks` is the training loop, with its samples in `pool`
and its losses in `member`. `tables` extends the DBN, and `model` assembles the result.
"""

from sketchpgm.training.fine_tuning.model import fine_tune_model

__all__ = ["fine_tune_model"]
