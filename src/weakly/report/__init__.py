"""Advice as HTML: the report, and what a notebook shows."""

from weakly.report.page import write_report

__all__ = ["write_report"]
