"""`trueup` as if on the machine MACHINE, whose clock is SKEW seconds off.

With no name it is this machine, but with a state folder of its own.
It cannot see the processes of other machines, so it learns of a death only as a lease runs out.
"""

import os
import runpy
import time

if __name__ == "__main__":
    true_time, skew, name = time.time, float(os.environ["SKEW"]), os.environ["MACHINE"]
    time.time = lambda: true_time() + skew

    from trueup.app import liveness
    from trueup.drivers.local import place

    for module, function in (liveness, "_pid_space"), (place, "_system_id"):
        assert hasattr(module, function)
    liveness._pid_space = lambda: name or "home"
    if name:
        place._system_id = name.encode
    runpy.run_module("trueup", run_name="__main__")
