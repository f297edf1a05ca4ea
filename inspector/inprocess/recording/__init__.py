"""The recorder. It only watches: it gives a graph no saver, no callback and no config of its own.

`seams` has all that touches LangGraph's private parts, and `format` the tables.
"""
