"""Answering model and tool calls from the past.

`models`, `tools` and `tasks` hold all that this knows of LangChain's and LangGraph's insides.
"""
