"""Alerts: noticing trouble, and telling channels once when it starts and once when it ends.

`watch` follows the journal, and has `looks` compare what `kinds` find with the stored alerts.
`incidents` decides what each channel is owed, and both are stored in one transaction. `delivery`
then sends the messages.
"""
