"""The method table and its callers. Nothing here knows of HTTP."""
