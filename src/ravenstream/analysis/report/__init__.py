"""Tables, figures and significance tests over any runs."""

from ravenstream.analysis.find import find_results
from ravenstream.analysis.report.writing import write_report

__all__ = ["find_results", "write_report"]
