"""From a table to a data set: what it holds, and how it is measured. Each choice leaves a note."""
