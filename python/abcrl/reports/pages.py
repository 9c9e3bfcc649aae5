"""Renders self-contained HTML pages from Jinja templates, and recognises the files again."""

from functools import cache
from pathlib import Path

import jinja2

GENERATOR_TAG = '<meta name="generator" content="abcrl">'
_LEGACY_MARKER = "--faint:"  # a CSS variable in the pages of 0.4.1 and earlier, which have no tag


def render_page(template_name: str, package: str = "abcrl.reports", /, **context: object) -> bytes:
    """Render a template from `package`/templates. It may extend or include those of this package.

    Strings in `context` are HTML-escaped. Pass data to scripts with the `tojson` filter.
    """
    template = _create_environment(package).get_template(template_name)
    return template.render(context, generator_tag=GENERATOR_TAG).encode(errors="replace")


def is_abcrl_report(path: Path) -> bool:
    """Whether `path` is a page that any release of abcrl generated."""
    if not path.is_file():
        return False
    content = path.read_bytes()
    return any(marker.encode() in content for marker in (GENERATOR_TAG, _LEGACY_MARKER))


@cache
def _create_environment(package: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(name) for name in (package, "abcrl.reports")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
