"""Callbacks in, frozen records out."""
