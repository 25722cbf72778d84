"""Every table, declared once."""

from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables import airspace, complexity, ingest, surface, taxi

TABLES = {
    table.name: table
    for module in (ingest, surface, taxi, airspace, complexity)
    for table in vars(module).values()
    if isinstance(table, Table)
}
