"""The data-flow core. What it cannot follow is taken to do the worst."""
