"""Tests against the lab's real OpenStack, each in a project of its own.

    code under test ──▶ FaultProxy ──▶ gateway ──▶ Keystone, Nova, Neutron, Cinder, Glance, Heat
    openstack.api, .connection, .census() ───────▶

Ask for the `openstack` fixture. It sets OS_CLOUD and OS_CLIENT_CONFIG_FILE, and afterwards deletes
whatever is left in the project. Such tests get the marker `lab`. With no lab up they are skipped,
or fail if CI=true.

    def test_something(openstack):
        openstack.private_network()                 # `private`, 10.200.0.0/22, routed to `public`
        openstack.proxy.drop_reply("POST /servers")
        openstack.proxy.fail(Refusal(503, "down"), on="DELETE /ports/{id}", times=1)
        ...
        (server,) = openstack.census().servers      # plain dicts, as the APIs give them
        assert openstack.proxy.actions(MUTATING) == ["POST /ports", "POST /servers"]
        assert openstack.census().counts() == {}    # nothing but what `private_network` made

A new project is empty: it sees the images, the flavors and `public`, but has no network. Outside
pytest:

    with Project(find_lab()) as project:
        subprocess.run(command, env=project.child_environment())

| Module    | Job                                                          |
|-----------|--------------------------------------------------------------|
| `project` | what a test holds: credentials, proxy, census, flavors       |
| `client`  | finds the lab, and makes plain requests to it                |
| `census`  | everything in a project, and its removal                     |
| `dialect` | the names of requests, and errors for `proxy.fail`           |
| `gateway` | puts every service behind one address                        |
"""
