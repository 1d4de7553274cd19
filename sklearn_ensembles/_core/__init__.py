"""The compiled kernels. They know arrays only, and do their work without the GIL."""
