"""Run one OpenStack program: lab_launch.py PROGRAM [ARGUMENT...].

Debian's python3-* packages hold the code but not the launch scripts, so the
program is looked up among the installed console entry points.
"""

import os
import sys
from importlib import metadata

from oslo_utils import netutils

# Nova and Cinder compute a default address at import time by opening a socket
# towards the default route. The lab lives on loopback only.
netutils.get_my_ipv4 = lambda: "127.0.0.1"

sys.argv.pop(0)
program = sys.argv[0]
main = next(iter(metadata.entry_points(group="console_scripts", name=program))).load()

if program == "nova-compute":
    # Nova only loads hypervisor drivers from below nova.virt.
    import nova.virt

    nova.virt.__path__.append(os.path.dirname(os.path.abspath(__file__)))

sys.exit(main())
