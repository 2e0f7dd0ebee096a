"""Numerical tools that the chapters share."""
