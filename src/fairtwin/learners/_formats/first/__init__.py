"""Applies the engine models of saved format 1, so that they give the twins they gave. Nothing fits them."""
