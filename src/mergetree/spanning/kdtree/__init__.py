"""The engine for few dimensions: Borůvka rounds over a k-d tree."""
