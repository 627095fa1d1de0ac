from support.browser import browser, page, pytest_collection_modifyitems  # noqa: F401
