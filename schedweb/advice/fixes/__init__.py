"""What would make a job, gang or reservation fit.

`generators/` propose candidates, `trials` runs each on a fork, `search` keeps the smallest that
work, and `wording` describes them. `text/` makes the edits in the job's own file.
"""
