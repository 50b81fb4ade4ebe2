# Web servers behind a balancer, all on this machine. No request fails while they are replaced.
#
#   trueup apply examples/rolling-web/stack.yaml --stack shop
#   while curl -s localhost:8080; do sleep 0.2; done          # in another terminal
#   trueup apply examples/rolling-web/stack.yaml --stack shop -P version=2
#   trueup apply examples/rolling-web/stack.yaml --stack shop -P version=broken
#   trueup rollback shop
#   trueup scale shop/web 6
#   trueup destroy shop
parameters:
  version: {type: string, default: "1"}
  size: {type: number, default: 3}
  port: {type: number, default: 8080}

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
        timeout: 10s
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
