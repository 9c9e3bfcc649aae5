import io

import numpy as np
from matplotlib.font_manager import fontManager
from PIL import Image

from abcrl.metrics.curves import CUMULATIVE_REWARD_TAG, Curve
from abcrl.reports.plots import create_figure, encode_data_url, plot_curves, render_png, render_svg

RUN = {CUMULATIVE_REWARD_TAG: Curve(np.arange(3), np.arange(3))}


def test_plot_curves_splits_long_labels_without_clipping():
    labels = [f"ABC beta=0.003 learning_rate=0.0003 keep=0.{number}" for number in range(9)]
    plots = plot_curves({label: [RUN] for label in labels})
    full, rest = (np.array(Image.open(io.BytesIO(plot)).convert("L")) for plot in plots)
    assert len(full) > len(rest)
    assert (full[:, [0, -1]] == 255).all()


def test_plot_curves_without_curves_is_empty():
    assert plot_curves({"copied brain": [{}]}) == []


def test_render_png_uses_fallback_font(caplog):
    # Matplotlib's STIX font has this character, so it is always installed.
    with create_figure(2, 1) as figure:
        title = figure.suptitle("Bot の")
        render_png(figure)
    assert len(title.get_fontfamily()) == 2
    assert not caplog.text


def test_render_png_warns_once_for_missing_glyphs(caplog, monkeypatch, recwarn):
    default_fonts = [font for font in fontManager.ttflist if font.name == "DejaVu Sans"]
    monkeypatch.setattr(fontManager, "ttflist", default_fonts)
    plot_curves({"机器人": [RUN]})
    assert caplog.text.count("No installed font has all the characters of '机器人'") == 1
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_render_svg_legend_fits_in_any_script(browser):
    names = ["ボットの名前はとても長いです", "لاعب", "खिलाड़ी", "_<b>&$x$"]
    [image] = plot_curves({name: [RUN] for name in names}, render_svg)
    page = browser.new_page()
    page.goto(encode_data_url(image))
    frame = page.locator("svg").bounding_box()
    for name in names:
        box = page.locator("text", has_text=name).bounding_box()
        assert frame["x"] <= box["x"] < box["x"] + box["width"] <= frame["x"] + frame["width"]
