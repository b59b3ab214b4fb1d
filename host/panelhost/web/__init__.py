"""Routes, sign-in, and the documents that frames load."""
