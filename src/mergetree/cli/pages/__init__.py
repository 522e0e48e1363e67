"""What each command's report says. Only ``--report`` imports this, and with it Matplotlib."""
