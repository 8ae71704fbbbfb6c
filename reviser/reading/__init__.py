"""The one place where users' files become text and JSON."""

from reviser.reading.documents import read_records
from reviser.reading.text import read_text
from reviser.reading.validation import explain

__all__ = ["explain", "read_records", "read_text"]
