"""Advice as one page of HTML."""

from weakly.report.page import write_report
