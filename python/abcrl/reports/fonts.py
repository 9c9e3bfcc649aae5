"""Fallback fonts for characters that Matplotlib's default font lacks."""

import logging
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

DEFAULT_FAMILY = "DejaVu Sans"

logger = logging.getLogger(__name__)


def assign_fallback_fonts(figure: Figure) -> None:
    """Give each non-ASCII text in `figure` a list of installed families that covers it."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(_find_families(text.get_text()))


@cache
def _find_families(text: str) -> list[str]:
    # `findfont` logs a warning for a family that has no upright face of normal weight.
    installed = {
        font.name
        for font in font_manager.fontManager.ttflist
        if font.weight in ("normal", 400)
        and font.style == "normal"
        and "Last Resort" not in font.name
    }
    families, missing = [], {character for character in text if character.isprintable()}
    for family in [DEFAULT_FAMILY, *sorted(installed)]:
        try:
            font = font_manager.get_font(
                font_manager.findfont(font_manager.FontProperties(family=[family]))
            )
        except (OSError, RuntimeError):  # deleted or corrupted since Matplotlib cached it
            continue
        if covered := {character for character in missing if font.get_char_index(ord(character))}:
            families.append(family)
            missing -= covered
        if not missing:
            return families or [DEFAULT_FAMILY]
    logger.warning(
        f"No installed font has all the characters of '{text.strip()}', so a .png shows boxes for "
        "some. Install one that has, such as Noto Sans."
    )
    return families or [DEFAULT_FAMILY]
