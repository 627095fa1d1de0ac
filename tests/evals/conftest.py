from support.pools import one_worker_for_all, shared_pool  # noqa: F401
