from support.browser import browser, own_viewer, page, pytest_collection_modifyitems  # noqa: F401
