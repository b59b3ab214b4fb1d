"""Test a panel app in a real browser, against a real host."""
