# A web server on a network of its own, with a floating IP. Heat runs this file too.
heat_template_version: wallaby

parameters:
  image: {type: string, constraints: [custom_constraint: glance.image]}
  flavor: {type: string, constraints: [custom_constraint: nova.flavor]}
  public_net: {type: string, default: public, constraints: [custom_constraint: neutron.network]}

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.210.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: {get_param: public_net}}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, port_range_min: 80, port_range_max: 80}]

  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}
      fixed_ips: [{ip_address: 10.210.0.10}]
      security_groups: [{get_resource: firewall}]
  address:
    type: OS::Neutron::FloatingIP
    depends_on: interface
    properties: {floating_network: {get_param: public_net}, port_id: {get_resource: port}}

  setup:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config: {packages: [nginx]}
  server:
    type: OS::Nova::Server
    depends_on: interface    # it needs a route out to fetch its packages
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      flavor_update_policy: REPLACE
      networks: [{port: {get_resource: port}}]
      user_data_format: RAW
      user_data: {get_resource: setup}

outputs:
  url:
    value: {make_url: {scheme: http, host: {get_attr: [address, floating_ip_address]}}}
