"""Outlines, coordinate frames and polar sampling. Nothing here knows of eyes or networks."""
