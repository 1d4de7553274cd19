"""Public data sets, read from where Debian's packages put them.

    apt-get install dataset-fashion-mnist opencv-doc

On another system, set FASHION_MNIST to a folder with the four .gz files of Fashion-MNIST, and
LETTERS to the file letter-recognition.data of the UCI Machine Learning Repository.
"""

import gzip
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

DEBIAN = {
    "FASHION_MNIST": "/usr/share/datasets/fashion-mnist",
    "LETTERS": "/usr/share/doc/opencv-doc/examples/data/letter-recognition.data",
}


class Data(NamedTuple):
    """The labels count from 0."""

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def locate(variable):
    path = Path(os.environ.get(variable, DEBIAN[variable]))
    if not path.exists():
        raise SystemExit(f"{path} does not exist. {__doc__}")
    return path


def read_idx(name, header_bytes):
    with gzip.open(locate("FASHION_MNIST") / f"{name}-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=header_bytes)


def fashion_mnist(n_rows):
    """The first training images and all 10,000 test images, as 64 principal components."""
    images, test_images = (
        read_idx(f"{part}-images-idx3", 16).reshape(-1, 28 * 28)[:limit] / np.float32(255)
        for part, limit in [("train", n_rows), ("t10k", None)]
    )
    y, y_test = (read_idx(f"{part}-labels-idx1", 8).astype(int) for part in ("train", "t10k"))
    pca = PCA(64, random_state=0).fit(images)
    return Data(pca.transform(images), y[:n_rows], pca.transform(test_images), y_test)


def letters():
    """16 measures of a capital letter: 12,000 rows to train on, and 8,000 to test."""
    table = np.loadtxt(locate("LETTERS"), delimiter=",", converters={0: ord})
    X, y = scale(table[:, 1:]).astype(np.float32), table[:, 0].astype(int) - ord("A")
    return Data(X[:12_000], y[:12_000], X[12_000:], y[12_000:])
