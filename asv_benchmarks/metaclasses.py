"""Prints the tables of doc/benchmarks.md on metaclasses beside averages of flat networks.

    python asv_benchmarks/metaclasses.py

It takes about five minutes on one core. public_data.py says where the data come from.
"""

import time
import warnings
from copy import deepcopy
from itertools import count
from typing import ClassVar

import numpy as np
from measuring import markdown_table
from public_data import fashion_mnist, letters
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from sklearn_ensembles import MetaclassStackingClassifier

N_SEEDS = 3
OWN_WEIGHT = 3  # of the rows of a weighted specialist's own metaclass
N_NEIGHBOURS = 2  # the classes that an overlapping metaclass takes from the others
TINY = 1e-30


class Network(MLPClassifier):
    """Notes what a fit costs: rows times epochs, and CPU seconds. `costs` has every copy's."""

    costs: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        start = time.process_time()
        super().fit(X, y, sample_weight)
        self.cost_ = len(X) * self.n_iter_, time.process_time() - start
        self.costs.append(self.cost_)
        return self

    def predict_proba(self, X):
        # Single precision would round small probabilities to zero.
        return super().predict_proba(X.astype(float))


def total_cost(networks):
    return np.sum([network.cost_ for network in networks], axis=0)


def average(networks, X):
    return np.mean([network.predict_proba(X) for network in networks], axis=0), total_cost(networks)


def log_average(networks, X):
    logs = [np.log(network.predict_proba(X).clip(TINY)) for network in networks]
    return softmax(np.mean(logs, axis=0), axis=1), total_cost(networks)


def consensus(networks, outputs_by_class, X):
    """The probabilities with the least summed KL divergence from every network's, found by EM.

    Each network has one output for each class, which several classes may share.
    """
    answers = [network.predict_proba(X) for network in networks]
    pooled = np.ones((len(X), len(outputs_by_class[0])))
    for _ in range(30):
        shares = [
            answer[:, output] * pooled / (pooled @ (output[:, None] == output))
            for answer, output in zip(answers, outputs_by_class, strict=True)
        ]
        pooled = np.mean(shares, axis=0).clip(TINY)
    return pooled, total_cost(networks)


def specialist_outputs(group, n_classes):
    output = np.full(n_classes, len(group))
    output[group] = np.arange(len(group))
    return output


def widened(group, confusion):
    closeness = (confusion + confusion.T)[group].sum(axis=0)
    closeness[group] = -np.inf
    return [*group, *np.argsort(-closeness)[:N_NEIGHBOURS]]


def designs(data, template, n_groups, seed):
    """Yields each design's name, and its probabilities on the test rows with its training cost."""
    X, y, X_test, _ = data
    seeds, classes = count(1000 * seed), np.unique(y)

    def trained(labels=y, weight=None, start=None):
        network = deepcopy(start).set_params(warm_start=True) if start else clone(template)
        return network.set_params(random_state=next(seeds)).fit(X, labels, weight)

    Network.costs.clear()
    model = MetaclassStackingClassifier(template, metaclasses=n_groups, random_state=seed).fit(X, y)
    blend_cost, fallback = np.sum(Network.costs, axis=0), model.fallback_
    n_members, n_as_blend = len(model.estimators_), int(blend_cost[0] / fallback.cost_[0])
    flat = [fallback, *(trained() for _ in range(n_as_blend - 1))]

    yield "One flat network", average(flat[:1], X_test)
    yield "Average of flat networks", average(flat[:n_members], X_test)
    yield "The same, of log-probabilities", log_average(flat[:n_members], X_test)
    yield "Average, at up to the blend's cost", average(flat, X_test)
    yield "Blend", (model.predict_proba(X_test), blend_cost)
    for routing in ("soft", "hard"):
        probabilities = model.set_params(routing=routing).predict_proba(X_test)
        yield f"{routing.title()} routing", (probabilities, total_cost(model.estimators_))

    groups = list(model.metaclasses_.values())
    router_outputs = np.argmax([np.isin(classes, group) for group in groups], axis=0)
    outputs = [specialist_outputs(group, len(classes)) for group in groups]
    yield "Consensus", consensus(model.estimators_, [router_outputs, *outputs, classes], X_test)

    confusion = (classes[:, None] == y) @ fallback.predict_proba(X)
    outputs = [specialist_outputs(widened(group, confusion), len(classes)) for group in groups]
    members = [model.router_, *(trained(output[y]) for output in outputs), fallback]
    yield "Overlapping groups", consensus(members, [router_outputs, *outputs, classes], X_test)

    # These specialists need no router, so a second flat network takes its share of the cost.
    weights = [np.where(np.isin(y, group), OWN_WEIGHT, 1) for group in groups]
    for name, start in [("Weighted specialists", None), ("Warm-started specialists", fallback)]:
        specialists = [trained(weight=weight / weight.mean(), start=start) for weight in weights]
        yield name, average([*flat[:2], *specialists], X_test)


def compare(title, data, n_groups, n_epochs, rate):
    template = Network([128], learning_rate_init=rate, max_iter=n_epochs, n_iter_no_change=n_epochs)
    results = {}
    for seed in range(N_SEEDS):
        for name, (probabilities, (work, cpu)) in designs(data, template, n_groups, seed):
            accuracy = np.mean(probabilities.argmax(axis=1) == data.y_test)
            loss = log_loss(data.y_test, probabilities)
            cost = work / (len(data.y) * n_epochs)
            results.setdefault(name, []).append((cost, cpu, 100 * accuracy, loss))

    with markdown_table(title, "Cost", "CPU, s", "Accuracy, %", "Log loss") as add_row:
        for name, runs in results.items():
            cost, cpu, accuracy, loss = np.transpose(runs)
            spread = f"{accuracy.mean():.2f} ± {accuracy.std(ddof=1):.2f}"
            add_row(name, f"{cost.mean():.1f}", cpu.mean(), spread, f"{loss.mean():.3f}")


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)  # the number of epochs is fixed
    clothes, capitals = fashion_mnist(20_000), letters()
    with threadpool_limits(1):
        compare("Fashion-MNIST", clothes, n_groups=3, n_epochs=20, rate=0.003)
        compare("Letters", capitals, n_groups=5, n_epochs=30, rate=0.01)


if __name__ == "__main__":
    main()
