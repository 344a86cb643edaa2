"""The checker, and one module of checks for each lesson."""
