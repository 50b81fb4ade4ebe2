"""Runs the real planner, engine and store in virtual time against a hostile in-memory cloud.

python -m tests.simulator 0 5000         try these seeds
python -m tests.simulator 1234           replay one, with its transcript
python -m tests.simulator --fleet 1234   the same for the stories of a group and its daemons
python -m tests.simulator --farm 1234    and of pools and their borrowers
"""
