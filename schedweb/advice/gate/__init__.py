"""Whether a set of job files may go to a cluster.

`run` plans the files as a `sequence` of `turns`, and compares how each job then stands with today.
`drift` compares the files with what runs. The answer is a `report`, which `redaction` keeps free
of secrets.
"""
