heat_template_version: wallaby
description: A server that asks for its own port, with MIME user data.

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
  script: {type: OS::Heat::SoftwareConfig, properties: {config: "#!/bin/sh\ntrue\n"}}
  scripts:
    type: OS::Heat::MultipartMime
    properties:
      parts: [{config: {get_resource: script}, filename: x-shellscript.sh}]
  all:
    type: OS::Heat::MultipartMime
    properties:
      parts:
        - {config: "#cloud-config\nhostname: é\n", subtype: cloud-config}
        - {config: {get_resource: scripts}, type: multipart}
  server:
    type: OS::Nova::Server
    properties:
      image: lab-image-1
      flavor: m1.tiny
      user_data_format: RAW
      user_data: {get_resource: all}
      security_groups: [{get_resource: firewall}]
      networks:
        - subnet: {get_resource: subnet}
          fixed_ip: 10.203.0.7
          floating_ip: {get_resource: address}

outputs:
  addresses: {value: {get_attr: [server, networks, inside]}}
