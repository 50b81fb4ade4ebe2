"""An ML2 mechanism driver that binds every port at once and wires up nothing."""

from neutron_lib.plugins.ml2 import api


class Driver(api.MechanismDriver):
    connectivity = "l2"

    def initialize(self):
        pass

    def bind_port(self, context):
        segment = context.segments_to_bind[0]
        context.set_binding(segment["id"], "other", {"port_filter": True}, status="ACTIVE")
