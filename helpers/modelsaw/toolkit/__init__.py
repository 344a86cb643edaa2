"""The library's inner names that the course's forms, checks and stand-in model use.

The course may import only these and the public names, and import-linter enforces that. The modules
here only re-export names, grouped by purpose. They are not a public API, and may change in any
release.
"""
