from support.browser import browser, own_viewer, page, pytest_collection_modifyitems  # noqa: F401
from support.service import service  # noqa: F401
