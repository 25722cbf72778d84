"""Figures as SVG and HTML. Text keeps its size at any width; only the marks are stretched."""
