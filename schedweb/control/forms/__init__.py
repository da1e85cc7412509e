"""Forms that the pages and the admin share."""
