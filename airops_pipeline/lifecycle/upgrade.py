"""Champions of the first release, which kept no lineage. No later kind of model needs this."""

import logging
from typing import Any

from airops_pipeline.errors import redacted
from airops_pipeline.home import Home
from airops_pipeline.lifecycle.complexity import COMPLEXITY
from airops_pipeline.lifecycle.definition import ModelDefinition
from airops_pipeline.lifecycle.outdated import is_unreviewed
from airops_pipeline.lifecycle.taxi import TAXI
from airops_pipeline.registry.models import registered
from airops_pipeline.warehouse.store import ALL

log = logging.getLogger(__name__)


def review_before_refresh(home: Home) -> None:
    """Give such a champion the rows of the tables, once, before a run changes them.

    The tables must not wait for the registry, and the later reviews report what fails here.
    """
    done = home.state / "champions_reviewed"
    if done.exists():
        return
    models: list[tuple[ModelDefinition[Any], str]] = [(TAXI, code) for code in home.airports()]
    try:
        for definition, scope in [*models, (COMPLEXITY, ALL)]:
            model = registered(home, definition, scope)
            if (champion := model.champion()) and is_unreviewed(champion):
                definition.review(model)
    except Exception as error:
        log.warning("The champions could not be reviewed yet: %s", redacted(str(error)))
    done.touch()
