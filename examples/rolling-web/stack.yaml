# Web servers behind a balancer, all on this machine. No request fails while they are replaced.
parameters:
  version: {type: string, default: "1"}
  size: {type: number, default: 3}
  port: {type: number, default: 8080}
  timeout: {type: string, default: 2m, description: How long a new server has to get healthy.}

resources:
  web:
    type: Trueup::Group
    properties:
      size: {get_param: size}
      max_surge: 1
      max_unavailable: 0
      drain: {run: python3 server.py drain, timeout: 30s}
      member:
        type: Trueup::Process
        timeout: {get_param: timeout}
        retries: 0
        health: {run: python3 server.py health, every: 1s, grace: 5s}
        properties:
          command: exec python3 server.py serve
          env: {NAME: web-%index%, VERSION: {get_param: version}}

  # Rewritten whenever a member enters or leaves service.
  backends:
    type: Trueup::File
    properties:
      path: run/backends
      content: {list_join: ["\n", {get_attr: [web, refs]}]}

  balancer:
    type: Trueup::Process
    properties:
      command: exec python3 balancer.py
      env: {PORT: {get_param: port}}
      ready: {tcp: {get_param: port}}

outputs:
  url:
    value: {make_url: {scheme: http, host: 127.0.0.1, port: {get_param: port}}}
  serving:
    value: {get_attr: [web, names]}
