"""Draining many nodes for maintenance, a wave at a time.

`limits` says how much of a group may be down at once, `play` plays one wave, `search` chooses the
waves, `bounds` says how few there could be, and `plan` is the answer.
"""
