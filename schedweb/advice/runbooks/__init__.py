"""Plans as scripts of `nomad` commands, for an operator to run. schedweb itself sends none.

`runbook` is the stored form, which `waves`, `moves` and `fixes` build. `script` writes it out with
the functions in `shell/`, and `progress` follows it on a mirror.
"""
