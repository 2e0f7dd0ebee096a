"""Plumbing that every layer may use. It holds no statistics."""
