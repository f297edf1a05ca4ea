"""A graph as a drawing: nodes in one column, with loops in lanes on the left and skips in lanes on the right.

A row holds at most one node, so a list's cursor chooses nodes, a large graph only scrolls, and a row is drawn alone.
"""
