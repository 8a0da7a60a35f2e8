"""The programs that run inside a trial's container. Python 3.8 and the standard library only."""
