"""The review bot: suggestions on a GitHub pull request."""
