"""Which files there are, their roles and bytes, and the settings of a run."""
