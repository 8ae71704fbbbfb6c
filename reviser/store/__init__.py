"""The DuckDB store. Its views are public; its tables, which start with `_`, are not."""

from reviser.store.database import Connection, Row, Store, insert, rows

__all__ = ["Connection", "Row", "Store", "insert", "rows"]
