"""A ridge regression on the words of free text, whose predictions become columns for the trees."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import Any, NamedTuple, Self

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
# Character n-grams tolerate typing errors and inflection, and serve scripts without spaces.
LETTERS = TF_IDF | {"analyzer": "char_wb", "ngram_range": (2, 4)}
# Letters cost several times what words do, and add little to much text.
MOST_CHARACTERS_FOR_LETTERS = 2_000_000
# Under a time limit, the speed is measured on this many characters.
TIMED_CHARACTERS = 20_000
# In units of the time to vectorise: that of each output's regressions, and of all else.
TIME_PER_OUTPUT, OTHER_TIME = 0.5, 4.0
# The out-of-fold predictions must correlate with the targets by this many standard errors.
LEAST_STANDARD_ERRORS = 2


@dataclass(frozen=True, eq=False)
class Vocabulary(Record, saved_as="vocabulary"):
    """A fitted TF-IDF vectoriser of one column, as plain data."""

    column: int
    settings: dict[str, Any]
    terms: list[str]
    idf: Floats

    @classmethod
    def fit(cls, column: int, texts: Levels, settings: dict[str, Any]) -> tuple[Self, Any]:
        """The vocabulary, and the TF-IDF matrix of these rows."""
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


class Vectorised(NamedTuple):
    """The free text of the training rows."""

    vocabularies: list[Vocabulary]
    matrices: list[Any]

    @classmethod
    def of(cls, texts: dict[int, Levels], n_outputs: int, deadline: float) -> Self:
        kinds = _affordable_terms(list(texts.values()), n_outputs, deadline) if texts else []
        if texts and not kinds:
            warnings.warn(
                "The time limit leaves no time to read the free text, so those columns are "
                "ignored. Raise time_limit.",
                stacklevel=4,
            )
        fitted = [Vocabulary.fit(j, own, kind) for j, own in texts.items() for kind in kinds]
        return cls([own for own, _ in fitted], [matrix for _, matrix in fitted])

    @property
    def words(self) -> list[Any]:
        return [matrix for own, matrix in zip(*self, strict=True) if own.settings == WORDS]


@dataclass(frozen=True, eq=False)
class TextModel(Record, saved_as="text_model"):
    vocabularies: list[Vocabulary]
    coefficients: Floats  # (n_terms, n_outputs)
    intercepts: Floats

    @classmethod
    def fit(
        cls, text: Vectorised, data: Dataset, seed: int, n_threads: int
    ) -> tuple[Self, Floats] | None:
        """The model and its out-of-fold predictions, or None unless those clearly follow y.

        In-sample predictions would be too good, and the trees would rely on them.
        """
        if not (text.matrices and (splits := _splits(data, seed))):
            return None
        terms, targets = sparse.hstack(text.matrices, format="csr"), data.regression_targets().T
        # The solver's tolerance is absolute.
        targets = (targets - targets.mean(axis=0)) / (targets.std() or 1.0)

        def fit_fold(split: Split) -> Floats:
            weight = None if data.weight is None else data.weight[split.train]
            ridge = Ridge(PENALTY, tol=1e-3).fit(terms[split.train], targets[split.train], weight)
            return np.vstack([np.atleast_2d(ridge.coef_).T, ridge.intercept_])

        out_of_fold, total = np.full(targets.shape, np.nan), np.zeros((1, 1))
        for (_, test), own in zip(splits, map_members(fit_fold, splits, n_threads), strict=True):
            out_of_fold[test], total = terms[test] @ own[:-1] + own[-1], total + own
        agreement = np.nansum(out_of_fold * targets, axis=1)
        if agreement.sum() <= LEAST_STANDARD_ERRORS * np.sqrt((agreement**2).sum()):
            return None
        kept = own if data.is_in_time_order else total / len(splits)
        return cls(text.vocabularies, kept[:-1], kept[-1]), out_of_fold

    def predict(self, texts: dict[int, Levels]) -> Floats:
        parts = [own.transform(texts[own.column]) for own in self.vocabularies]
        return sparse.hstack(parts, format="csr") @ self.coefficients + self.intercepts


def _documents(column: Levels) -> list[str]:
    """Each distinct text once."""
    return ["" if level is None else str(level) for level in column.levels]


def _splits(data: Dataset, seed: int) -> list[Split]:
    """In time order, each block is predicted from those before it, and the last split has all."""
    if not data.is_in_time_order:
        return data.splitter.hold_out(1 / N_FOLDS, N_FOLDS, seed)
    rows = np.arange(len(data))
    later = np.array_split(rows, min(2 * N_FOLDS, len(rows)))[1:]
    return [*(Split(rows[: block[0]], block) for block in later), Split(rows, rows[:0])]


def _affordable_terms(texts: list[Levels], n_outputs: int, deadline: float) -> list[dict[str, Any]]:
    documents = [document for column in texts for document in _documents(column)]
    ends = np.cumsum(list(map(len, documents)))
    kinds: list[dict[str, Any]] = [WORDS, LETTERS]
    kinds = kinds if ends[-1] <= MOST_CHARACTERS_FOR_LETTERS else kinds[:1]
    if deadline == np.inf:
        return kinds
    n_timed, start = min(int(ends.searchsorted(TIMED_CHARACTERS)) + 2, len(ends)), monotonic()
    for n_kinds, kind in enumerate(kinds):
        TfidfVectorizer(**kind).fit(documents[:n_timed])
        seconds = (monotonic() - start) * ends[-1] / ends[n_timed - 1]
        if start + (OTHER_TIME + TIME_PER_OUTPUT * n_outputs) * seconds > deadline:
            return kinds[:n_kinds]
    return kinds
