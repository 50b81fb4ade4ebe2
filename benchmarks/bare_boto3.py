"""The yardstick: what a careful person would write with boto3 and threads, and no more.

    bare_boto3.py apply|plan|destroy IDS_FILE COUNT IMAGE THREADS

It keeps its ids in a file, and would lose them if it were killed.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
from botocore.config import Config

POLL = 0.25


def states(ec2, ids):
    pages = ec2.get_paginator("describe_instances").paginate(InstanceIds=ids)
    return list(pages.search("Reservations[].Instances[].State.Name"))


def wait_until(ec2, ids, state):
    while states(ec2, ids) != [state] * len(ids):
        time.sleep(POLL)


def launch(ec2, image, index):
    tags = [{"ResourceType": "instance", "Tags": [{"Key": "Name", "Value": f"node-{index}"}]}]
    reply = ec2.run_instances(
        ImageId=image, InstanceType="t3.micro", MinCount=1, MaxCount=1, TagSpecifications=tags
    )
    return reply["Instances"][0]["InstanceId"]


def main(phase, ids_file, count, image, threads):
    ec2 = boto3.client("ec2", config=Config(max_pool_connections=int(threads)))
    if phase == "apply":
        with ThreadPoolExecutor(int(threads)) as pool:
            ids = list(pool.map(lambda index: launch(ec2, image, index), range(int(count))))
        Path(ids_file).write_text(json.dumps(ids))
        wait_until(ec2, ids, "running")
        return
    ids = json.loads(Path(ids_file).read_text())
    if phase == "destroy":
        ec2.terminate_instances(InstanceIds=ids)
        wait_until(ec2, ids, "terminated")
    elif states(ec2, ids) != ["running"] * len(ids):
        sys.exit("not all are running")


if __name__ == "__main__":
    main(*sys.argv[1:])
