"""Loads the preload in a Python that is not the one of aitool's virtual environment."""

__import__("aitool_preload")
