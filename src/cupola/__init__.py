"""Optic disc and cup outlines, depth, measurements and a glaucoma referral from one fundus photograph."""

__version__ = "0.1.0"
