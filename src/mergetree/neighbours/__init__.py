"""The distinct rows with their nearest, which the judge, maps, stability and placing share."""
