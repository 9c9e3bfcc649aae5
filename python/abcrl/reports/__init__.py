"""Evaluation results as tables, plots, replays and HTML pages."""
