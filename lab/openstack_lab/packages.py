"""Installing Debian's OpenStack packages without letting them start anything."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .settings import STATE, STOCK, LabError, write

PACKAGES = [
    "mariadb-server",
    "rabbitmq-server",
    "python3-pymysql",
    "python3-gunicorn",
    "python3-keystone",
    "python3-glance",
    "python3-placement",
    "python3-nova",
    "python3-neutron",
    "python3-cinder",
    "python3-heat",
]
# Unpacked for their WSGI pipeline files, never installed: they would set up
# system-wide users, databases and services.
STOCK_PACKAGES = [p + "-common" for p in ["glance", "nova", "neutron", "cinder", "heat"]]
UNATTENDED = dict(os.environ, DEBIAN_FRONTEND="noninteractive")


def missing_packages():
    listing = subprocess.run(
        ["dpkg-query", "-W", "-f=${Package} ${db:Status-Status}\n", *PACKAGES],
        capture_output=True,
        text=True,
    ).stdout.splitlines()
    return [name for name in PACKAGES if f"{name} installed" not in listing]


def apt(*args, **kwargs):
    command = ["apt-get", "-q", "-y", "-o", "DPkg::Lock::Timeout=600", *args]
    if subprocess.run(
        command, env=UNATTENDED, stdin=subprocess.DEVNULL, stdout=sys.stderr, **kwargs
    ).returncode:
        raise LabError(f"apt-get {args[0]} failed")


def install_packages(names):
    if os.geteuid():
        raise LabError("installing packages needs root")
    # Keep the packages from starting system-wide daemons, then put things back as they were.
    policy = Path("/usr/sbin/policy-rc.d")
    original = policy.with_name("policy-rc.d.before-openstack-lab")
    refuse = ("#!/bin/sh", "# Temporary, written by openstack-lab.", "exit 101")
    lines = policy.read_text().splitlines() if policy.exists() else []
    ours = refuse[1] in lines  # left by an install that was killed
    already_refuses = "exit 101" in lines and not ours
    if not already_refuses:
        if os.path.lexists(policy) and not ours:
            policy.rename(original)
        write(policy, *refuse)
        policy.chmod(0o755)
    try:
        # Finishes an install that was killed; apt refuses to run until then.
        subprocess.run(["dpkg", "--configure", "-a"], env=UNATTENDED, stdout=sys.stderr)
        apt("update")
        apt("install", "--no-install-recommends", *names)
    finally:
        if not already_refuses:
            policy.unlink()
            if os.path.lexists(original):
                original.rename(policy)


def unpack_stock_files():
    if STOCK.exists():
        return
    with tempfile.TemporaryDirectory(dir=STATE) as scratch:
        try:
            apt("download", *STOCK_PACKAGES, cwd=scratch)
        except LabError:  # the package lists may be missing or stale
            apt("update")
            apt("download", *STOCK_PACKAGES, cwd=scratch)
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, f"{scratch}/tree"], check=True)
        os.rename(f"{scratch}/tree", STOCK)
