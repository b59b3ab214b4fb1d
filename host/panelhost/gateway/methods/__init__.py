"""The rows of the method table, a module for each subject."""
