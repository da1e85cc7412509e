"""A decision's record as sentences, funnels, tables and events.

`report.explain` gives the whole of it. Sentences are built from the rules' own phrases, with
amounts in the `Units` that the caller asks for, so that no caller needs to rewrite one.
"""
