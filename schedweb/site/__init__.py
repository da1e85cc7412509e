"""Settings, URLs and the processes that serve them."""
