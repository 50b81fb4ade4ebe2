def pytest_configure(config):
    config.addinivalue_line("markers", "sweep_only: deselected without --sweep")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--sweep"):
        left_out = [item for item in items if item.get_closest_marker("sweep_only")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]
