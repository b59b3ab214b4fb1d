"""The apps and services of a workspace, and what is wrong with them."""
