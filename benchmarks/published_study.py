"""Rerun the published study with the published estimator, beside the paper's PM rows."""

import argparse

from harness import show
from scenarios import KEYS, published, run_study

LIMITS = {"S": 0.01, "FPR": 0.04, "SR": 0.08}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    ours = run_study(range(runs), h=0.75, adaptive=False, refit=False, criterion="ebic")
    paper = published("PM")
    both = ours.merge(paper, on=KEYS, suffixes=("", " paper"))
    order = [
        name + side for name in ("S", "JD", "FPR", "SR", "CR", "MSE") for side in ("", " paper")
    ]
    show(f"Published estimator, {runs} runs a scenario", both[KEYS + order].round(3))
    comparable = (paper.c == 0) | (paper.JD > 0.9)
    gaps = [
        {
            "measure": name,
            "gap": (ours[name] - paper[name])[comparable].abs().mean(),
            "limit": limit,
        }
        for name, limit in LIMITS.items()
    ]
    show(
        f"Mean absolute gaps over the {comparable.sum()} scenarios where the paper's fit holds",
        gaps,
    )
