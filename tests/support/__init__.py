"""Fixtures' parts that several groups of tests use."""
