"""A substitute for meteorjson, a compiled JSON library that has no build for a browser.

It is empty. LangGraph imports its client for the Agent Server, and that client imports this name.
No lesson that runs in a browser uses the client. LangSmith finds nothing here, and uses `json`.
"""
