"""One test's view of the stand-in."""

from tests.support.aws.census import take_census
from tests.support.aws.errors import AwsDialect
from tests.support.aws.knobs import ACCOUNT, IMAGES, REGION
from tests.support.aws.server import child_environment, environment
from tests.support.proxy import FaultProxy


class Aws:
    """A clean account: a default VPC with its subnets and gateway, and three images.

    `url` and `environment` lead through `proxy` (see `tests.support.proxy`), as does `client()`.

    `ec2` is a backstage boto3 client for arranging and checking. It bypasses the proxy, sees
    hidden objects, uses up no reads, and what it changes is settled and visible at once. The
    other rules bind it too.
    """

    region = REGION
    account = ACCOUNT
    images = tuple(IMAGES)
    image = images[0]

    def __init__(self, server, **knobs):
        self._server = server
        server.control("reset")
        if knobs:
            self.knobs(**knobs)
        self.proxy = FaultProxy(server.url, AwsDialect)
        self.url = self.proxy.url
        self.environment = environment(self.url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.proxy.close()
        if crashes := self._server.control("crashes"):
            raise RuntimeError("the AWS stand-in crashed:\n" + "\n".join(crashes))

    @property
    def ec2(self):
        return self._server.backstage

    def client(self, service="ec2", **options):
        """A new client that is treated like the code under test. See `MotoServer.client`."""
        return self._server.client(service, url=self.url, **options)

    def child_environment(self):
        """A whole environment for a subprocess, for use outside pytest."""
        return child_environment(self.url)

    def knobs(self, **values):
        """Set fields of `knobs.Knobs`. What is already hidden or busy keeps its own count."""
        self._server.control("knobs", **values)

    def reveal(self):
        """Show everything hidden so far."""
        self._server.control("reveal")

    def settle(self):
        """Finish every pending, attaching or similar state, except a mounted volume's detaching."""
        self._server.control("settle")

    def forget_terminated(self):
        """Stop listing terminated instances, as AWS does after about an hour."""
        self._server.control("forget_terminated")

    def census(self):
        """Everything alive beyond the account's defaults; see `census.Census`."""
        return take_census(self.ec2)
