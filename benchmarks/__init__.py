"""Speed and scale, measured. Run a module with `python -m benchmarks.NAME --help`."""
