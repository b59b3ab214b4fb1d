from support.scripted import model  # noqa: F401
