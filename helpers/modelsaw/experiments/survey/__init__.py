"""Playing a model that calls every tool through every agent. `roads` and `isolation` build on it.

A *plan* is a list of turns. In each, the scripted model makes some calls at one *location*, which
is a place in the graph where a model is called. An *attempt* is one run that follows a plan.
"""
