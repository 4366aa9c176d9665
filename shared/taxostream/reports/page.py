"""The frame of every report: one HTML file that needs nothing else."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from taxostream.reports import words


def render(template: str, **values: object) -> bytes:
    """A template that extends `page.html`, in UTF-8. Values are escaped unless they are Markup."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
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
    script = (files(__package__) / "templates" / "page.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(template)
    return page.render(values, script=Markup(script), digest=digest).encode(errors="replace")
