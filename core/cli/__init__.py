"""The command line: Hydra's edge of the program."""
