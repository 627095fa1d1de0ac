from support.service import service  # noqa: F401
