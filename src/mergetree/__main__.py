"""``python -m mergetree``."""

from mergetree.cli.app import main

main()
