"""Runs scripts on other machines, over SSH.

A process keeps one connection to each host, and one session on it: a shell that has been given
`agent.sh`. That starts the same wrapper as runs here, detached, so no run depends on a connection.

    attempt, looks    what drivers call, from any thread
    loop              the one thread on which all the rest runs
    run               one call, from its start to its outcome
    link              keeps a host's shell at hand, and notices silence
    shell             requests and answers
    dial, config, syntax, identities, known_hosts    logging in as `ssh` would

Import it only once a host is needed: asyncssh is slow to load.
"""

import warnings

from trueup.model.errors import InputError

# It names ciphers that cryptography has deprecated, whether or not they are used.
warnings.filterwarnings("ignore", module=r"asyncssh\.")
try:
    from trueup.runner.remote.attempt import RemoteAttempt, run_once
    from trueup.runner.remote.looks import answers, peek
    from trueup.runner.remote.run import Place
except ModuleNotFoundError as error:
    if not str(error.name).startswith("asyncssh"):
        raise
    raise InputError("a `host` needs the 'ssh' extra: pip install 'trueup[ssh]'") from None

__all__ = ["Place", "RemoteAttempt", "answers", "peek", "run_once"]
