"""Every statement of the form "within this error, that holds"."""
