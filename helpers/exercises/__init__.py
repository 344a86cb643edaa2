"""The exercise checker, the code that all checks share, and one module of checks for each lesson.

- `checker`: `check()`, which a lesson calls. Start reading there.
- `registry`: the `@exercise` decorator, which makes a function of plain asserts into a check.
- `outcomes`: how a check can end, and how that is saved in a notebook.
- `cast`: the users and the data that every check tries.
- `running`, `subagents`, `schemas`: ways to run an answer inside a real agent.
- `rules`: what every answer must do. They are applied each time an answer is run.
- `privacy`: asserts that one user's data does not reach another.
"""
