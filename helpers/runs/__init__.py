"""The record of a run, the recorder, and what can be concluded from the record."""
