"""One file for each shape. Its docstring describes it, and its `run(trial)` checks the bounds."""
