"""The exercise checker, the code that all checks share, and one module of checks for each lesson.

- `checker`: `check()`, which a lesson calls. Start reading there.
- `verdict`: what `check()` returns, as text and as HTML.
- `registry`: the decorators that make a function of plain asserts into a requirement.
- `attempt`: what was last tried and what happened, which is shown when a requirement fails.
- `running`: ways to run an answer inside a real agent.
- `cast`, `orders`: the users and the data that the checks bring.
- `logins`: what any server must do for those users.
- `outcomes`: how a check can end, and how that is saved for `progress`.
"""
