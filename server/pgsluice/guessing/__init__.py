"""From files or a table to a job, for `mine`. `pgsluice_miners.guessing` judges the columns."""
