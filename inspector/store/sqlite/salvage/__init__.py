"""Reading what is left of a truncated file, which SQLite refuses whole. https://sqlite.org/fileformat2.html"""
