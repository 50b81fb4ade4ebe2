"""Why the Heat types that have no driver have none."""

from trueup.model.driver import Catalog
from trueup.template.values import quote

_SIGNAL = "it needs a signal from the guest, and Trueup has no endpoint for guests to call"
_AGENT = (
    "it needs an agent in the guest that polls Heat; pass the configuration as user_data,"
    " or run it over SSH with Trueup::Command"
)
_SCALING = "it is driven by alarms and signals; use Trueup::Group, and `trueup scale`"
_STACK = "it needs the orchestration service; name a template file as the resource's type"

_HEAT_TYPES = {
    "WaitCondition": _SIGNAL,
    "WaitConditionHandle": _SIGNAL,
    "UpdateWaitConditionHandle": _SIGNAL,
    "SwiftSignal": _SIGNAL,
    "SwiftSignalHandle": _SIGNAL,
    "SoftwareDeployment": _AGENT,
    "SoftwareDeployments": _AGENT,
    "SoftwareDeploymentGroup": _AGENT,
    "SoftwareComponent": _AGENT,
    "StructuredConfig": _AGENT,
    "StructuredDeployment": _AGENT,
    "StructuredDeployments": _AGENT,
    "StructuredDeploymentGroup": _AGENT,
    "DeployedServer": _AGENT,
    "AutoScalingGroup": _SCALING,
    "InstanceGroup": _SCALING,
    "ScalingPolicy": _SCALING,
    "Stack": _STACK,
    "ResourceChain": "list its resources one by one, with depends_on",
    "TestResource": "it exists to test Heat; use OS::Heat::Value or OS::Heat::None",
}
# By the start of the name.
_ADMINISTRATIVE = (
    "Cinder::EncryptedVolumeType",
    "Cinder::QoS",
    "Cinder::Quota",
    "Cinder::VolumeType",
    "Neutron::ProviderNet",
    "Neutron::QoS",
    "Neutron::Quota",
    "Neutron::Segment",
    "Nova::Flavor",
    "Nova::HostAggregate",
    "Nova::Quota",
)
_EXTENSIONS = (
    "Neutron::AddressScope",
    "Neutron::ExtraRoute",
    "Neutron::Firewall",
    "Neutron::FloatingIPPortForward",
    "Neutron::IKEPolicy",
    "Neutron::IPsec",
    "Neutron::LBaaS::",
    "Neutron::Metering",
    "Neutron::RBACPolicy",
    "Neutron::SubnetPool",
    "Neutron::TaaS::",
    "Neutron::Trunk",
    "Neutron::VPNService",
)
_OTHER_SERVICES = (
    "Aodh",
    "Barbican",
    "Blazar",
    "Ceilometer",
    "Designate",
    "Glance",
    "Ironic",
    "Keystone",
    "Magnum",
    "Manila",
    "Mistral",
    "Monasca",
    "Octavia",
    "Sahara",
    "Senlin",
    "Swift",
    "Trove",
    "Vitrage",
    "Zaqar",
    "Zun",
)


def explain(type_name: str, catalog: Catalog) -> str | None:
    """None where there is nothing to add to what the catalog says."""
    family, _, rest = type_name.partition("::")
    service, _, kind = rest.partition("::")
    if family != "OS" or type_name in catalog.names():
        return None
    if service == "Heat" and kind in _HEAT_TYPES:
        reason = _HEAT_TYPES[kind]
    elif rest.startswith(_ADMINISTRATIVE):
        reason = "it configures the cloud itself, and Trueup has no administrator's types"
    elif rest.startswith(_EXTENSIONS):
        reason = "it belongs to a Neutron extension that Trueup has no driver for"
    elif service in _OTHER_SERVICES:
        reason = f"it needs {service}, and Trueup drives only Nova, Neutron and Cinder"
    else:
        return None
    return f"unsupported resource type {quote(type_name)}: {reason}"
