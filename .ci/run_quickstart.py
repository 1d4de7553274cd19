"""Runs the README's example and the quickstart on an installed copy. Run it with `python -I`."""

import os
import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory


def run(page):
    text = (Path(__file__).resolve().parents[1] / page).read_text(encoding="utf-8")
    names = {}
    with TemporaryDirectory() as folder, chdir(folder):
        exec("".join(re.findall("```python\n(.*?)```", text, re.DOTALL)), names)
    return names


os.environ["MPLBACKEND"] = "agg"

readme = run("README.md")
assert readme["model"].score(readme["X"], readme["y"]) > 0.8

quickstart = run("doc/quickstart.md")
assert quickstart["search"].best_score_ > 0.8
assert (quickstart["labels"] == quickstart["search"].predict(quickstart["X_test"])).all()
