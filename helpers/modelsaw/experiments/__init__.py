"""Experiments run the application's agent with values of their own, and compare what it did."""
