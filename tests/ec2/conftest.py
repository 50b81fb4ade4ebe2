from tests.ec2.bench import bench  # noqa: F401
