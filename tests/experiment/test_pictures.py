import io

import numpy as np
import pytest
from PIL import Image

from companion.experiment import Explorer, subplots
from companion.experiment.figures import render
from companion.experiment.pictures import same_picture


def picture(last=1.0, title="n = 18", colour="C0"):
    figure, ax = subplots()
    ax.plot([0, 0.3, last], "o-", color=colour)
    ax.set(title=title, ylim=(-0.1, 1.1))
    return render(figure)


def test_a_few_shades_do_not_count():
    original, changed = picture(), io.BytesIO()
    pixels = np.asarray(Image.open(io.BytesIO(original)).convert("RGB"), int)
    pixels += np.random.default_rng(0).integers(-8, 9, pixels.shape) * (pixels < 240)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(changed, "PNG")
    assert same_picture(original, changed.getvalue())
    assert same_picture(original, picture(last=1 + 1e-5))


@pytest.mark.parametrize("change", [{"last": 1.01}, {"title": "n = 16"}, {"colour": "C9"}])
def test_a_small_real_change_counts(change):
    assert not same_picture(picture(), picture(**change))


def test_a_damaged_file_matches_nothing():
    whole = picture()
    for damaged in (b"junk", whole[:-200], whole[:900] + b"\0\1" + whole[902:]):
        assert not same_picture(whole, damaged) and not same_picture(damaged, damaged)


def test_an_explorer_holds_each_frame_on_fixed_axes():
    frames = {str(k): {"line": ([1, 10], [k / 3, 100 * k])} for k in (1, 2, 3)}
    layout = Explorer("k", frames, xlabel="x", ylabel="y", yscale="log").plotly()["layout"]
    steps = layout["sliders"][0]["steps"]
    assert [step["args"][0]["y"] for step in steps] == [
        [[0.3333, 100]],
        [[0.6667, 200]],
        [[1, 300]],
    ]
    low, high = 10 ** np.array(layout["yaxis"]["range"])
    assert 0.1 < low < 1 / 3 and 300 < high < 1000
    with pytest.raises(ValueError, match="same curves"):
        Explorer("k", {**frames, "4": {"other": ([1], [1])}}, xlabel="x", ylabel="y")


def test_rounding_error_in_a_straight_line_changes_no_pixel():
    def power_law(error):
        figure, ax = subplots()
        x = np.geomspace(1, 1e12, 30)
        ax.loglog(x, x**-0.7 * (1 + error * np.random.default_rng(0).normal(size=30)))
        return render(figure)

    assert power_law(0) == power_law(1e-11) == power_law(1e-10) != power_law(0.1)
