"""The checker, what all checks share, and one module of checks for each lesson.

- `registry`: the `@exercise` decorator, which makes a function of plain asserts into a check.
- `outcomes`: how a check can end, and how a saved notebook keeps that.
- `cast`: the users and the data that every check tries.
- `running`, `subagents`, `schemas`: ways to run an answer inside a real agent.
- `rules`: what every answer must do. Each of those ways applies them.
- `privacy`: asserts that users stay apart.
"""
