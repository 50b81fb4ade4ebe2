"""A stand-in for AWS (EC2, STS, SSM): moto, a strict layer over it, and a fault proxy in front.

    code under test ──▶ FaultProxy ──▶ [ strict layer ──▶ moto ]   (a process of its own)
    aws.ec2, aws.census() ───────────▶

Tests ask for the `aws` fixture; `account.Aws` says what it offers. Outside pytest:

    with MotoServer() as server, Aws(server, strict=False) as aws:
        aws.proxy.latency = 0.1
        subprocess.run(command, env=aws.child_environment())

| Module     | Job                                                   |
|------------|-------------------------------------------------------|
| `account`  | what a test holds: clients, knobs, proxy, census      |
| `knobs`    | how hostile the strict layer is                       |
| `errors`   | errors for `proxy.fail`, and AWS's dialect for it     |
| `census`   | everything alive in the account                       |
| `server`   | starts and controls the process                       |
| `service`  | the process; with `bridge`, the only way in to moto   |
| `strict/`  | the rules that AWS enforces and moto does not         |
"""
