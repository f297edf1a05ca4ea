"""The public Python API. The commands' JSON is made of the same records."""
