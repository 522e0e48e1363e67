"""The methods of clustering. Each is one object, which `registry.py` lists."""
