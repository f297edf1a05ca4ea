"""One module for each use case. `Inspector` gives its result as a record; the fronts may also take it lazily.

A lazy form reads only what is asked of it, stops when `support.cancel` says so, and has a `record` for its JSON.
"""
