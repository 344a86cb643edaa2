"""What the library relies on inside LangChain, LangGraph and deepagents.

None of this is promised by them, so each name has a test in `test_upstream.py`. After an
upgrade, a failure there names the assumption that no longer holds.
"""
