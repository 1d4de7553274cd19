"""
Boosting on partitioned Parquet with Dask
=========================================

Train on data that stay on the cluster. The Dask workers read the files and keep the rows, and send
only summaries such as histograms to the client.
"""

# %%
# Simulate deliveries, and write one Parquet folder per month. Whether a delivery is late depends on
# the distance, the rain, the depot and the driver.
import tempfile
from pathlib import Path

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from distributed import Client

from sklearn_ensembles.dask import DaskGradientBoostingClassifier

storage = tempfile.TemporaryDirectory()
folder = Path(storage.name)
random, n_rows = np.random.default_rng(0), 120_000
driver = random.integers(0, 400, n_rows)
table = pd.DataFrame(
    {
        "month": random.integers(1, 7, n_rows),
        "km": random.gamma(2, 6, n_rows),
        "rain_mm": np.where(random.random(n_rows) < 0.1, np.nan, random.exponential(3, n_rows)),
        "depot": random.choice(["Bergen", "Kiel", "Oslo", "Riga"], n_rows),
        "driver": [f"D{number}" for number in driver],
    }
)
delay = table["km"] / 8 + 1.5 * (table["rain_mm"] > 5) + (table["depot"] == "Bergen")
table["late"] = delay + random.normal(size=400)[driver] + random.logistic(size=n_rows) > 3
table.to_parquet(folder / "deliveries", partition_cols=["month"])

# %%
# This local cluster runs two workers as threads, so it starts quickly. For a real cluster, pass its
# address to ``Client``. With ``direct_to_workers=True``, histograms bypass the scheduler.
client = Client(
    n_workers=2,
    threads_per_worker=1,
    processes=False,
    protocol="tcp://",
    host="127.0.0.1",
    dashboard_address="127.0.0.1:0",
    direct_to_workers=True,
)
columns = ["km", "rain_mm", "depot", "driver"]
train = dd.read_parquet(folder / "deliveries", filters=[("month", "<=", 4)])
may = dd.read_parquet(folder / "deliveries", filters=[("month", "==", 5)])
june = dd.read_parquet(folder / "deliveries", filters=[("month", "==", 6)])

# %%
# Categorical columns and missing values need no preprocessing. May is the validation set: training
# stops when its loss has not improved for five rounds. June is the test set.
model = DaskGradientBoostingClassifier(
    learning_rate=0.3, max_leaf_nodes=8, n_iter_no_change=5, random_state=0
)
model.fit(train[columns], train["late"], X_val=may[columns], y_val=may["late"])
print(f"{model.n_estimators_} rounds, June accuracy {model.score(june[columns], june['late']):.1%}")

_, ax = plt.subplots(layout="constrained")
rounds = np.arange(1, model.n_estimators_ + 1)
ax.plot(rounds, model.train_score_, label="Training set (January to April)")
ax.plot(rounds, model.validation_score_, label="Validation set (May)")
ax.set(xlabel="Round", ylabel="Log loss")
ax.legend()
plt.show()

# %%
# Predictions are lazy, so the workers can write them without sending them to the client.
risk = model.predict_proba(june[columns])[True]
june[columns].assign(risk=risk).to_parquet(folder / "risks")
print(dd.read_parquet(folder / "risks").groupby("depot")["risk"].mean().compute().round(2))

# %%
# ``to_local`` returns an ordinary ``GradientBoostingClassifier``, which does not need Dask.
local = model.to_local()
client.close()
storage.cleanup()
print(local.predict_proba(table[columns].head(3)).round(2))
