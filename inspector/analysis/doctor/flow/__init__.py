"""How control went from node to node: what the rules about routes, joins and runs have in common."""
