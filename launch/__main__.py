"""`python -m tfzoo.launch` is the `tfzoo` command."""

from tfzoo.launch.dispatch import main

main()
