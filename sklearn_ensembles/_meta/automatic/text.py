"""A ridge regression on the words of free text, whose predictions become columns for the trees."""

from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from ..._core.types import Floats
from ..._data.cells import Levels
from ..._data.dataset import Dataset
from ..._data.held_out import Split
from ..._runtime.parallel import map_members
from ..._runtime.records import Record

N_FOLDS = 5
PENALTY = 2.0
MOST_TERMS = 50_000  # of each kind, in each column
TF_IDF = {"strip_accents": "unicode", "sublinear_tf": True}
# Any mark that is no space is a word, so "!" and emoji count.
WORDS = TF_IDF | {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)}
# They see through typing errors and inflection, and serve scripts without spaces.
LETTERS = TF_IDF | {"analyzer": "char_wb", "ngram_range": (2, 4)}
# Letters cost several times what words do, and add little to much text.
MOST_CHARACTERS_FOR_LETTERS = 2_000_000
# Under a time limit, the speed is measured on so many characters.
TIMED_CHARACTERS = 20_000
# Measuring the speed leaves out the regressions, and the trees need time too.
TIME_OVER_VECTORISING = 5


@dataclass(frozen=True, eq=False)
class Vocabulary(Record, saved_as="vocabulary"):
    """A fitted TF-IDF vectoriser of one column, as plain data."""

    column: int
    settings: dict[str, Any]
    terms: list[str]
    idf: Floats

    @classmethod
    def fit(cls, column: int, texts: Levels, settings: dict[str, Any]) -> tuple[Self, Any]:
        """Also the matrix of these rows."""
        vectoriser = TfidfVectorizer(**settings, max_features=MOST_TERMS)
        matrix = vectoriser.fit_transform(_documents(texts))[texts.index]
        terms = vectoriser.get_feature_names_out().tolist()
        return cls(column, settings, terms, vectoriser.idf_), matrix

    def transform(self, texts: Levels) -> Any:
        return self._vectoriser.transform(_documents(texts))[texts.index]

    @cached_property
    def _vectoriser(self) -> TfidfVectorizer:
        vectoriser = TfidfVectorizer(**self.settings, vocabulary=self.terms)
        vectoriser.idf_ = self.idf
        return vectoriser


@dataclass(frozen=True, eq=False)
class TextModel(Record, saved_as="text_model"):
    vocabularies: list[Vocabulary]
    coefficients: Floats  # (n_terms, n_outputs), the mean over the folds
    intercepts: Floats

    @classmethod
    def fit(
        cls, texts: dict[int, Levels], data: Dataset, seed: int, n_threads: int, deadline: float
    ) -> tuple[Self, Floats] | None:
        """Also its out-of-fold predictions, or None if there are too few rows or too little time.

        Predictions for rows that it has seen would be too good, and the trees would trust them.
        """
        kinds = _affordable_terms([_documents(own) for own in texts.values()], deadline)
        splits = data.splitter.hold_out(1 / N_FOLDS, N_FOLDS, seed)
        if not (kinds and splits):
            return None
        fitted = [Vocabulary.fit(j, own, kind) for j, own in texts.items() for kind in kinds]
        terms = sparse.hstack([matrix for _, matrix in fitted], format="csr")
        targets = data.regression_targets().T
        # The solver's tolerance is absolute.
        targets = (targets - targets.mean(axis=0)) / (targets.std() or 1.0)

        def fit_fold(split: Split) -> Floats:
            weight = None if data.weight is None else data.weight[split.train]
            ridge = Ridge(PENALTY, tol=1e-3).fit(terms[split.train], targets[split.train], weight)
            return np.vstack([np.atleast_2d(ridge.coef_).T, ridge.intercept_])

        # A row that no fold can spare keeps the mean, which is 0.
        out_of_fold, total = np.zeros(targets.shape), np.zeros((1, 1))
        for (_, test), own in zip(splits, map_members(fit_fold, splits, n_threads), strict=True):
            out_of_fold[test], total = terms[test] @ own[:-1] + own[-1], total + own
        mean = total / len(splits)
        return cls([vocabulary for vocabulary, _ in fitted], mean[:-1], mean[-1]), out_of_fold

    def predict(self, texts: dict[int, Levels]) -> Floats:
        parts = [own.transform(texts[own.column]) for own in self.vocabularies]
        return sparse.hstack(parts, format="csr") @ self.coefficients + self.intercepts


def _documents(column: Levels) -> list[str]:
    """Each distinct text once."""
    return ["" if level is None else str(level) for level in column.levels]


def _affordable_terms(columns: list[list[str]], deadline: float) -> list[dict[str, Any]]:
    documents = [document for column in columns for document in column]
    ends = np.cumsum(list(map(len, documents)))
    kinds: list[dict[str, Any]] = [WORDS, LETTERS]
    kinds = kinds if ends[-1] <= MOST_CHARACTERS_FOR_LETTERS else kinds[:1]
    if deadline == np.inf:
        return kinds
    n_timed, start = min(int(ends.searchsorted(TIMED_CHARACTERS)) + 2, len(ends)), monotonic()
    for n_kinds, kind in enumerate(kinds):
        TfidfVectorizer(**kind).fit(documents[:n_timed])
        seconds = (monotonic() - start) * ends[-1] / ends[n_timed - 1]
        if start + TIME_OVER_VECTORISING * seconds > deadline:
            return kinds[:n_kinds]
    return kinds
