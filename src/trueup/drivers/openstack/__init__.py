"""The OS::Nova, OS::Neutron and OS::Cinder types."""

# Type name to "module:class". Importing this package imports none of them.
TYPES: dict[str, str] = {
    f"OS::{name}": f"{__name__}.{path}"
    for name, path in {
        "Cinder::Volume": "volume:VolumeDriver",
        "Cinder::VolumeAttachment": "volume_attachment:VolumeAttachmentDriver",
        "Neutron::FloatingIP": "floating_ip:FloatingIpDriver",
        "Neutron::FloatingIPAssociation": "association:PortAssociationDriver",
        "Neutron::Net": "network:NetDriver",
        "Neutron::Port": "port:PortDriver",
        "Neutron::Router": "router:RouterDriver",
        "Neutron::RouterGateway": "router:GatewayDriver",
        "Neutron::RouterInterface": "router:InterfaceDriver",
        "Neutron::SecurityGroup": "security_group:SecurityGroupDriver",
        "Neutron::SecurityGroupRule": "security_group:RuleDriver",
        "Neutron::Subnet": "network:SubnetDriver",
        "Nova::FloatingIP": "floating_ip:NovaFloatingIpDriver",
        "Nova::FloatingIPAssociation": "association:ServerAssociationDriver",
        "Nova::KeyPair": "key_pair:KeyPairDriver",
        "Nova::Server": "server:ServerDriver",
        "Nova::ServerGroup": "server_group:ServerGroupDriver",
    }.items()
}
