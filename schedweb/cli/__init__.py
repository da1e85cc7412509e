"""The schedweb command."""
