"""Sentences as HTML."""

import re

from markupsafe import Markup, escape


def prose(text: str) -> Markup:
    """A command stands between backticks, as in the terminal, and no line ends within a date."""
    with_commands = re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))
    return Markup(re.sub(r"\d{4}-\d\d-\d\d", r"<time>\g<0></time>", with_commands))
