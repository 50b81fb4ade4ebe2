"""The rules that AWS enforces and moto does not."""


class Cloud:
    def __init__(self, moto, knobs):
        self.moto = moto


def serve(cloud, action, params, backstage):
    return cloud.moto.call(action, params)
