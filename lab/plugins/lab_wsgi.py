"""Gunicorn application factories for the services without a server of their own."""

import sys

del sys.argv[1:]  # both services would try to parse gunicorn's arguments


def keystone():
    from keystone.server import wsgi

    return wsgi.initialize_public_application()


def placement():
    from placement import wsgi

    return wsgi.init_application()
