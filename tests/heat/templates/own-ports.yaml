heat_template_version: wallaby
description: A server that asks for its ports, and no depends_on but the one that Heat needs.

resources:
  network: {type: OS::Neutron::Net, properties: {name: inside}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network_id: {get_resource: network}, cidr: 10.203.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router_id: {get_resource: router}, subnet_id: {get_resource: subnet}}
  firewall: {type: OS::Neutron::SecurityGroup, properties: {name: web}}
  address:
    type: OS::Neutron::FloatingIP
    depends_on: interface
    properties: {floating_network: public}
  server:
    type: OS::Nova::Server
    properties:
      image: lab-image-1
      flavor: m1.tiny
      security_groups: [{get_resource: firewall}]
      networks:
        - subnet: {get_resource: subnet}
          fixed_ip: 10.203.0.7
          floating_ip: {get_resource: address}
          port_extra_properties: {allowed_address_pairs: [ip_address: 10.203.0.8]}

outputs:
  addresses: {value: {get_attr: [server, networks, inside]}}
