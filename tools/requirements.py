"""Prints what pyproject.toml declares, for tools/versions."""

import re
import sys
import tomllib
from pathlib import Path

declared = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
project = declared["project"]

match sys.argv[1]:
    case "lowest":
        print(project["requires-python"].removeprefix(">="))
    case "newest":
        print(re.findall(r"Python :: (3\.\d+)", " ".join(project["classifiers"]))[-1])
    case "others":  # what builds the package, and the libraries of frames that only the tests name
        tests = project["optional-dependencies"]["test"]
        frames = [line for line in tests if line.startswith(("polars", "pyarrow"))]
        print(*declared["build-system"]["requires"], *frames, sep="\n")
