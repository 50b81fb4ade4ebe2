"""The AWS::EC2 types."""

# Type name to "module:class". Importing this package imports none of them.
TYPES: dict[str, str] = {
    f"AWS::EC2::{name}": f"{__name__}.{path}"
    for name, path in {
        "EIP": "address:AddressDriver",
        "EIPAssociation": "address:AddressAssociationDriver",
        "Instance": "instance:InstanceDriver",
        "InternetGateway": "gateway:GatewayDriver",
        "KeyPair": "key_pair:KeyPairDriver",
        "NetworkInterface": "interface:InterfaceDriver",
        "Route": "routing:RouteDriver",
        "RouteTable": "routing:RouteTableDriver",
        "SecurityGroup": "security_group:SecurityGroupDriver",
        "SecurityGroupEgress": "security_rule:EgressDriver",
        "SecurityGroupIngress": "security_rule:IngressDriver",
        "Subnet": "subnet:SubnetDriver",
        "SubnetRouteTableAssociation": "routing:SubnetAssociationDriver",
        "VPC": "vpc:VpcDriver",
        "VPCGatewayAttachment": "gateway:GatewayAttachmentDriver",
        "Volume": "volume:VolumeDriver",
        "VolumeAttachment": "volume_attachment:VolumeAttachmentDriver",
    }.items()
}
