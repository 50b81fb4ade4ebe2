from tests.ec2.bench import bench, service_models  # noqa: F401
