"""Timing, R and tables for the benchmarks. R is the ``Rscript`` on the PATH."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def timed(call, budget=1.0, most=25):
    """Return the median seconds of ``call`` and its result. A slow call is not repeated."""
    seconds = []
    while not seconds or (sum(seconds) < budget and len(seconds) < most):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


_R_PRELUDE = """
read_input <- function(name, columns) {
  path <- file.path(folder, name)
  values <- readBin(path, "double", file.size(path) / 8)
  matrix(values, ncol = length(columns), dimnames = list(NULL, columns))
}
timed <- function(call, budget = 1, most = 25) {
  seconds <- c()
  while (length(seconds) == 0 || (sum(seconds) < budget && length(seconds) < most)) {
    start <- Sys.time()
    result <- call()
    seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(seconds = median(seconds), result = result)
}
"""


def run_r(code, **inputs):
    """Run R code, with each array or frame as a matrix and ``timed`` defined; return its value."""
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"folder <- {json.dumps(folder)}", _R_PRELUDE]
        for name, value in inputs.items():
            frame = pd.DataFrame(value)
            frame.to_numpy(float).T.tofile(Path(folder, name))
            columns = ",\n".join(json.dumps(str(column)) for column in frame.columns)
            lines.append(f'{name} <- read_input("{name}", c({columns}))')
        lines += [
            f"answer <- local({{\n{code}\n}})",
            'path <- file.path(folder, "answer")',
            "jsonlite::write_json(answer, path, digits = NA, auto_unbox = TRUE)",
        ]
        Path(folder, "script.R").write_text("\n".join(lines))
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # a second gains R nothing
        subprocess.run(["Rscript", str(Path(folder, "script.R"))], check=True, env=environment)
        return json.loads(Path(folder, "answer").read_text())


def command_line(description, studies, **defaults):
    """Read the options, and the names of some ``studies`` (by default all), as functions."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("studies", nargs="*", help=", ".join(study.__name__ for study in studies))
    for name, default in defaults.items():
        kind = {"action": "store_true"} if default is False else {"type": type(default)}
        parser.add_argument("--" + name.replace("_", "-"), default=default, **kind)
    options = parser.parse_args()
    options.studies = [s for s in studies if s.__name__ in options.studies or not options.studies]
    return options


def show(title, rows):
    """Print a frame, or a list of dicts, under a title."""
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format, na_rep="")
    print(f"\n{title}\n{table}", flush=True)
