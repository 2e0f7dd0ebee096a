"""Runs the notebooks and publishes what they make. It loads no numerical library."""
