import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def data():
    rng, n = np.random.default_rng(0), 40
    frame = pd.DataFrame(
        {
            "dose": rng.integers(4, 40, n) / 4,
            "income": rng.integers(1000, 9000, n),
            "site": rng.choice(["North", "South", "Zürich"], n),
            "smoker": rng.random(n) < 0.5,
        }
    )
    return frame.assign(y=(2 * frame.dose + frame.smoker + rng.normal(0, 0.3, n)).round(2))
