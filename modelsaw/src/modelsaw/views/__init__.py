"""Draws a run. `outline` decides what to say, and `text` and `html` lay that out."""
