import os

import numpy as np
import pandas as pd
import pytest

# MLflow starts its telemetry on import. The other packages here have none.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture
def flats(rng):
    """X with text, dates and missing values, and a y that depends on each column."""
    n_rows = 900
    X = pd.DataFrame(
        {
            "city": rng.choice(np.array(["Bari", "Lund", "Metz", None]), n_rows),
            "listed": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 99, n_rows), "D"),
            "area": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
        }
    )
    y = 2 * (X["city"] == "Lund") + 2 * (X["listed"] > "2024-02-10") + X["area"].fillna(2)
    return X, y + rng.normal(0, 0.3, n_rows)
