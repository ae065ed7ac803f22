"""Judgments on the facts, each written once for every rule."""
