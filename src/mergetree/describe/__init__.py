"""What the clusters are: profiles, rules, names, topics and known classes."""
