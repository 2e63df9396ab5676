"""Whole cohorts: the results store, the workers that fill it, and the tables and pictures written from it.

To read or edit a finished run, start from `store.Store`, `visits.visits` and `updates`.
"""
