"""Since when a job is short, and because of what.

`tracing.py` replays a stretch of history. `setbacks.py` reads what each step did to the job,
`obstacles.py` finds the changes that keep it from room, and both are tested by deciding
again, in `trials.py`. The answer is an `Origin`, which `wording.py` puts into a sentence.
"""
