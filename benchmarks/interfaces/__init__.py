"""One module for each way to reach branchmem. Each times its `reads` and its `writes`."""
