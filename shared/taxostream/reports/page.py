"""The frame of every report: one HTML file that needs nothing else."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from taxostream.reports import words


def templates(package: str) -> Environment:
    """Those in a package's `templates` folder. Values are escaped unless they are Markup."""
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        percent=words.percent,
        score=words.score,
        counted=words.counted,
        path=words.path,
        beside=words.beside,
        band_name=words.band_name,
        number="{:,}".format,
    )
    return environment


def render(template: str, **values: object) -> bytes:
    """A template that extends `page.html`, in UTF-8."""
    script = (files(__package__) / "templates" / "page.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = templates(__package__).get_template(template)
    return page.render(values, script=Markup(script), digest=digest).encode(errors="replace")
