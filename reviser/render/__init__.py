"""Showing results to people. Trace text stays text in every medium."""
