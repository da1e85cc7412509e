"""What an operator can do to a stored thing, declared once for the pages and the admin.

`base.Action` says what a declaration holds. The other modules declare them, one subject each.
"""
