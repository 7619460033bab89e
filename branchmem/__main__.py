"""Makes `python -m branchmem` the command line."""

from branchmem.cli import main

main()
