"""What every table of `airops.toml` has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A misspelt setting is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True)
