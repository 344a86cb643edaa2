"""A record and its findings, in words: as an outline, then as text or HTML."""
