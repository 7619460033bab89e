"""Times branchmem beside its floors and beside claude-mem: `python -m benchmarks --help`."""
