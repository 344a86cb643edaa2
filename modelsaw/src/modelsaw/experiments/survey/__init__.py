"""The survey calls every tool through every agent. `roads` and `isolation` are built on it.

These modules use a few words of their own:

- A *location* is a place in the graph where a model is called.
- A *plan* is a list of turns. In each turn, the scripted model makes some tool calls at one
  location. The last calls are the ones being tested, and the earlier ones lead to them.
- An *attempt* is one run that follows a plan.
- A *target* is one call that the survey wants to try.
- A *form* is the schema of a `with_structured_output` call, which the model fills in.
"""
