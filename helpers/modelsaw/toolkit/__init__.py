"""The course's one way into the library, besides the public names. import-linter holds that.

These modules only gather names, by what they are for. The names serve the course's forms, checks
and stand-in model. They are not promised to anyone else, and may change in any release.
"""
