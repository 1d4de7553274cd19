"""Runs the README's example on an installed copy of the package. Run it with `python -I`."""

import os
import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
(code,) = re.findall("```python\n(.*?)```", readme, re.DOTALL)

os.environ["MPLBACKEND"] = "agg"
names = {}
with TemporaryDirectory() as folder, chdir(folder):
    exec(code, names)

assert names["search"].best_score_ > 0.8
assert (names["labels"] == names["search"].predict(names["X"])).all()
