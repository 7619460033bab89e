"""Sets the garbage collector's pace for a process that runs long."""

import gc


def keep_collecting() -> None:
    """Call this after the imports, for which the command line all but stops the collector.

    Every SQL statement leaves cycles behind, which would pile up with the values that they hold.
    """
    gc.freeze()
    gc.set_threshold(5_000)
