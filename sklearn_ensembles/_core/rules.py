"""The struct `Rule` of common.pxd, as NumPy sees it."""

import numpy as np

RULE = np.dtype(
    [
        ("leaf", np.int32),
        ("feature", np.int32),
        ("last_left_bin", np.int32),
        ("missing_left", np.int32),
        ("right_categories", np.uint8, 32),
    ]
)
