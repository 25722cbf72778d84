"""The `[ingest]` table."""

from airops_pipeline.settings.base import Section


class IngestSettings(Section):
    """How the files in the inbox are read."""
