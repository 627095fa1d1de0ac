from support.browser import browser, own_viewer, page, pytest_collection_modifyitems  # noqa: F401
from support.pools import one_worker_for_all, shared_pool  # noqa: F401
