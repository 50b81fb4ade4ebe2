parameters:
  port: {type: number, default: 8000}

resources:
  page:
    type: Trueup::File
    properties:
      path: site/index.html
      content: <h1>Hello from Trueup</h1>

  database:
    type: Trueup::Command
    properties:
      create: sleep 2 && mkdir "db-$TRUEUP_UID"    # slow, like a real one
      check: test -d "db-$TRUEUP_UID" || exit 3
      delete: rm -rf "db-$TRUEUP_UID"

  web:
    type: Trueup::Process
    depends_on: [page, database]
    properties:
      command: exec python3 -u -m http.server "$PORT" --bind 127.0.0.1 --directory site
      env: {PORT: {get_param: port}}
      ready: {tcp: {get_param: port}}

outputs:
  url:
    value: {make_url: {scheme: http, host: 127.0.0.1, port: {get_param: port}}}
