"""The offline stand-in: a few word-matching rules in place of a language model.

Like a real model, it is given messages and tool schemas and nothing else.
"""
