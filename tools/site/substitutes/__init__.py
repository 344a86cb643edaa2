"""The three things that a browser lacks. Each file here goes into the site as a top-level module.

Each is compared with the real thing in tests/site/test_substitutes.py.
"""
