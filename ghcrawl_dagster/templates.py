"""Sets up Jinja in the same way for every file that is written from a template."""

import jinja2


def templates_of(*packages: str) -> jinja2.Environment:
    """Loads from each package's folder `templates`. Text is escaped in HTML and SVG, and an unknown name raises."""
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in packages]),
        autoescape=jinja2.select_autoescape(["html.jinja", "svg.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
