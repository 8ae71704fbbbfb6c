"""The DuckDB store. Its views are public; its tables, which start with `_`, are not."""

from reviser.store.database import AMONG, Connection, Row, Store, insert, rows

__all__ = ["AMONG", "Connection", "Row", "Store", "insert", "rows"]
