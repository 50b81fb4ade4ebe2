"""What Heat does beyond a template's words, compiled against the real drivers' specs."""

import pytest

from tests.template.fakes import Files, value_of
from trueup.drivers.catalog import DriverCatalog
from trueup.template import is_hidden

NETWORK = """
    resources:
      server:
        type: OS::Nova::Server
        properties: {image: i, flavor: f, security_groups: [web], networks: NETWORKS}
      address:
        type: OS::Neutron::FloatingIP
        properties: {floating_network_id: public, port_id: {get_resource: port}}
      port: {type: OS::Neutron::Port, properties: {network_id: {get_resource: net}}}
      gateway:
        type: OS::Neutron::RouterGateway
        properties: {router_id: {get_resource: router}, network: public}
      interface:
        type: OS::Neutron::RouterInterface
        properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
      router: {type: OS::Neutron::Router}
      subnet:
        type: OS::Neutron::Subnet
        properties: {network: {get_resource: net}, cidr: 10.0.0.0/24}
      net: {type: OS::Neutron::Net, properties: {name: inside}}
      other: {type: OS::Neutron::Net}
      other_subnet:
        type: OS::Neutron::Subnet
        properties: {network: {get_resource: other}, cidr: 10.0.1.0/24}
      value: {type: OS::Heat::Value, properties: {value: x}}
    """


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path, DriverCatalog())


def compiled(files, networks="[]", text=NETWORK):
    return files.definition(text.replace("NETWORKS", networks)).resources


def test_neutrons_order_is_worked_out(files):
    resources = compiled(files)
    assert resources["port"].depends_on == ("net", "subnet")
    assert resources["gateway"].depends_on == ("interface", "router")
    assert resources["address"].depends_on == ("gateway", "interface", "port")
    order = list(resources)
    assert all(order.index(d) < order.index(n) for n in order for d in resources[n].depends_on)


def test_an_inferred_dependency_gives_way_to_a_written_one(files):
    text = NETWORK.replace("  subnet:\n", "  subnet:\n        depends_on: port\n")
    resources = compiled(files, text=text)
    assert resources["port"].depends_on == ("net",)
    assert "interface" in resources["address"].depends_on


def test_the_order_holds_across_nested_templates(files):
    inner = "{type: OS::Neutron::Port, properties: {network: {get_param: n}}}"
    files.write("p.yaml", f"parameters: {{n: {{type: string}}}}\nresources: {{port: {inner}}}")
    text = NETWORK + "  app: {type: p.yaml, properties: {n: {get_resource: other}}}"
    assert compiled(files, text=text)["app.port"].depends_on == ("other", "other_subnet")


@pytest.mark.parametrize(
    ("networks", "waiter", "subnets"),
    [
        ("[network: inside]", "server.port-inside", {"subnet"}),
        ("[network: elsewhere]", "server.port-elsewhere", set()),
        ("[network: {get_attr: [value, value]}]", "server.port-value", {"subnet", "other_subnet"}),
        ("{get_attr: [value, value]}", "server", {"subnet", "other_subnet"}),
    ],
)
def test_a_server_waits_for_the_subnets_it_may_be_on(files, networks, waiter, subnets):
    assert set(compiled(files, networks)[waiter].depends_on) - {"value"} == subnets


def test_a_servers_ports_are_resources(files):
    networks = (
        "[{uuid: {get_resource: net}, fixed_ip: 10.0.0.9, floating_ip: ab, tag: t, port: ''},"
        " {subnet: s, port_extra_properties: {admin_state_up: false}}, {subnet: s}]"
    )
    resources = compiled(files, networks)
    given = {n: value_of(each.properties) for n, each in resources.items() if "server" in n}
    on_subnet = {"fixed_ips": [{"subnet": "s"}], "security_groups": ["web"]}
    assert given == {
        "server.port-net": {
            "network": "id-net",
            "fixed_ips": [{"ip_address": "10.0.0.9"}],
            "security_groups": ["web"],
        },
        "server.floating-ip-ab": {
            "floatingip_id": "ab",
            "port_id": "id-server.port-net",
            "fixed_ip_address": "10.0.0.9",
        },
        "server.port-s": on_subnet | {"admin_state_up": False},
        "server.port-s-2": on_subnet,
        "server": {
            "image": "i",
            "flavor": "f",
            "networks": [
                {"port": "id-server.port-net", "tag": "t"},
                {"port": "id-server.port-s"},
                {"port": "id-server.port-s-2"},
            ],
        },
    }
    assert set(given) - {"server"} <= set(resources["server"].depends_on)
    assert {"server.port-net", "interface", "gateway"} <= set(
        resources["server.floating-ip-ab"].depends_on
    )


def test_a_port_follows_the_renaming_and_retention_of_its_server(files):
    keys = "        renamed_from: vm\n        deletion_policy: Retain\n"
    text = NETWORK.replace("  server:\n", f"  server:\n{keys}")
    text = text.replace("other: {", "other: {renamed_from: older, ")
    port = compiled(files, "[network: {get_resource: other}]", text)["server.port-other"]
    assert (port.renamed_from, port.retain_on_delete) == ("vm.port-older", True)


def test_a_mistake_in_a_servers_port_names_the_item(files):
    text = NETWORK.replace("NETWORKS", "[{network: n, port_extra_properties: {colour: red}}]")
    assert "5: resource 'server', networks[0]: unsupported property 'colour'" in files.mistake(text)


def one(kind, rest):
    return f"resources:\n  a: {{type: {kind}, {rest}}}\n  b: {{type: OS::Heat::None}}\n"


def test_an_old_property_name_is_translated(files):
    text = one("OS::Neutron::Port", "properties: {network_id: n}")
    assert files.definition(text).resources["a"].properties == {"network": "n"}


def test_the_snapshot_policy_backs_up_a_volume(files):
    text = one("OS::Cinder::Volume", "properties: {size: 1}, deletion_policy: snapshot")
    assert files.definition(text).resources["a"].properties == {"size": 1, "backup_on_delete": True}


def test_an_external_resource_has_no_properties_or_dependencies(files):
    text = one("OS::Nova::Server", "external_id: ab, properties: {name: {get_resource: b}}")
    resource = files.definition(text).resources["a"]
    assert (resource.external_id, resource.properties, resource.depends_on) == ("ab", {}, ())


def test_none_takes_any_property_and_has_every_attribute(files):
    text = one("OS::Heat::None", "properties: {x: {get_resource: b}}")
    definition = files.definition(text + "outputs: {out: {value: {get_attr: [a, y, z]}}}")
    resource = definition.resources["a"]
    assert (resource.properties, resource.depends_on) == ({}, ("b",))
    assert definition.outputs == {"out": None}


def test_what_reads_a_config_with_a_hidden_value_is_hidden(files):
    definition = files.definition("""
        parameters: {p: {type: string, hidden: true, default: pässword}}
        resources:
          a: {type: OS::Heat::SoftwareConfig, properties: {config: {get_param: p}}}
          b: {type: OS::Heat::MultipartMime, properties: {parts: [config: {get_resource: a}]}}
        outputs: {out: {value: {get_resource: b}}}
        """)
    assert is_hidden(definition.outputs["out"])


@pytest.mark.parametrize(
    ("kind", "rest", "expected"),
    [
        ("OS::Neutron::Port", "properties: {network: a, network_id: b}", "give only one"),
        ("OS::Neutron::Net", "deletion_policy: Snapshot", "not supported for this type"),
        ("OS::Neutron::Net", "external_id: x, depends_on: b", "cannot have depends_on"),
        ("OS::Heat::WaitCondition", "", "'OS::Heat::WaitCondition': it needs a signal"),
        ("OS::Octavia::Pool", "", "'OS::Octavia::Pool': it needs Octavia"),
        ("OS::Neutron::Trunk", "", "a Neutron extension"),
        ("OS::Nova::Sever", "", "did you mean 'OS::Nova::Server'"),
    ],
)
def test_mistakes(files, kind, rest, expected):
    assert expected in files.mistake(one(kind, rest))


class Cloud:
    def __init__(self):
        self.asked = []

    def project_id(self):
        self.asked.append("project")
        return "p1"

    def constraint(self, name, value):
        self.asked.append((name, value))
        return None if value == "good" else f"no '{value}'"


def constrained(name, more=""):
    return f"""
        parameters:
          p: {{type: string, default: bad, {more} constraints: [custom_constraint: {name}]}}
        resources: {{}}
        outputs:
          out: {{value: [{{get_param: 'OS::project_id'}}, {{get_param: 'OS::project_id'}}]}}
        """


def test_the_cloud_is_asked_once_for_what_is_used_and_never_offline(files):
    cloud, text = Cloud(), constrained("nova.flavor")
    files.compile(text, openstack=cloud, offline=True)
    assert cloud.asked == []
    assert files.output(text, openstack=cloud, parameters={"p": "good"}) == ["p1", "p1"]
    assert cloud.asked == [("nova.flavor", "good"), "project"]


@pytest.mark.parametrize(
    ("name", "more", "expected"),
    [
        ("nova.flavor", "", "the default: no 'bad'"),
        ("nova.flavor", "hidden: true,", "the default: (hidden) is no valid nova.flavor"),
        ("net_cidr", "", "'bad' must be a CIDR block"),
        ("mac_addr", "", "'bad' must be a MAC address"),
    ],
)
def test_custom_constraints(files, name, more, expected):
    assert files.mistake(constrained(name, more), openstack=Cloud()).endswith(expected)
