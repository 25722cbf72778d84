"""What can be set for one run."""

from datetime import date
from typing import Any, Literal, TypeVar, get_args, get_origin

import dagster as dg
from pydantic import ValidationError

from airops_pipeline.errors import AirOpsError
from airops_pipeline.ingest.rows.kinds import KINDS
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.settings import explain
from airops_pipeline.settings.base import Section
from airops_pipeline.warehouse.store import Warehouse

S = TypeVar("S", bound=Section)
DAYS = {
    "first_day": dg.Field(str, "", description="A day such as 2014-02-01."),
    "last_day": dg.Field(str, "", description="Included. By default, the same as the first."),
}


def days_of(first_day: str, last_day: str) -> tuple[date, date] | None:
    """None where no day is given, as by "Materialize all"."""
    if not (first_day or last_day):
        return None
    try:
        first, last = map(date.fromisoformat, (first_day, last_day or first_day))
    except ValueError:
        raise AirOpsError("Write first_day and last_day like 2014-02-01.") from None
    if last < first:
        raise AirOpsError(f"last_day ({last}) is before first_day ({first}).")
    return first, last


def recompute(site: Deployment) -> dg.ResourceDefinition:
    @dg.resource(DAYS)
    def days(context: dg.InitResourceContext) -> tuple[date, date] | None:
        """UTC days to compute again in the selected assets, although nothing about them changed."""
        if not (span := days_of(**context.resource_config)):
            return None
        (first, last), warehouse = span, Warehouse(site.home())
        for table in (kind.table for kind in KINDS.values()):
            for scope in warehouse.scopes(table):
                if any(first <= day <= last for day in warehouse.digests(table, scope)):
                    return span
        raise AirOpsError(f"No table has rows from {first} to {last}. Check the days.")

    return days


def config_schema(shown: Section) -> dict[str, dg.Field]:
    """A table of airops.toml as a step's config, with its values as the defaults."""

    def config_type(name: str, annotation: Any) -> Any:
        if get_origin(annotation) is Literal:
            values = [dg.EnumValue(value) for value in get_args(annotation)]
            return dg.Enum(f"{type(shown).__name__}_{name}", values)
        return dg.Noneable(get_args(annotation)[0]) if get_args(annotation) else annotation

    return {
        name: dg.Field(
            config_type(name, field.annotation),
            default_value=getattr(shown, name),
            description=field.description,
        )
        for name, field in type(shown).model_fields.items()
    }


def configured(context: dg.AssetExecutionContext, shown: S, now: S) -> S:
    """The settings as airops.toml has them now, with what the launchpad changed."""
    given = context.op_execution_context.op_config
    chosen = {name: value for name, value in given.items() if value != getattr(shown, name)}
    try:
        return now.model_validate(now.model_dump(exclude_unset=True) | chosen)
    except ValidationError as error:
        raise AirOpsError(f"Mend the run's configuration:\n{explain(error)}") from None
