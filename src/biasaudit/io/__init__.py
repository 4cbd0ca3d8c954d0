"""Tolerant reading, atomic writing, provenance and downloads."""
