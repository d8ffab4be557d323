import matplotlib.pyplot as plt
import pytest
from matplotlib.colors import to_rgb

import robustsel as rs


@pytest.mark.parametrize("style", ["default", "dark_background"])
def test_labels_stand_out_from_the_background(style):
    fit = rs.pmreg("Y ~ .", rs.datasets.load("hbk"))
    with plt.style.context(style):
        figure, ax = plt.subplots()
        fit.plot(ax=ax)
    contrasts = [sum(to_rgb(t.get_color())) - sum(ax.get_facecolor()[:3]) for t in ax.texts]
    plt.close(figure)
    assert contrasts and min(map(abs, contrasts)) > 1
