"""What the library relies on inside LangChain, LangGraph and deepagents.

These details are not part of their public APIs, so each has a test in `test_upstream.py`. After an
upgrade, a failure there names the assumption that no longer holds.
"""
