"""Metrics, significance, figures and the report: functions of results, without PyTorch."""
