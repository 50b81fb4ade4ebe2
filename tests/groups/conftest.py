from tests.daemon.conftest import daemon, site, trueup  # noqa: F401
