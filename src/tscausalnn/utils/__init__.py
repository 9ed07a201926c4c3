"""Errors, text, files, memory and devices. Nothing here knows of causes."""
