"""What each page says. Only a report imports this, and with it Matplotlib."""
