# A web server on one of two "nodes", both of which are this machine.
parameters:
  port: {type: number, default: 8090}

resources:
  app:
    type: Trueup::Service
    properties:
      nodes: [{name: n1}, {name: n2}]
      every: 1s
      settle: 30s
      env: {PORT: {get_param: port}}
      resources:
        - name: pages
          provision: mkdir -p "$TRUEUP_NODE" && echo "served by $TRUEUP_NODE" > "$TRUEUP_NODE/index.html"
          provisioned: test -e "$TRUEUP_NODE/index.html" || exit 3
          unprovision: rm -rf "./$TRUEUP_NODE"
        - name: web
          restart: 0    # with more, it is first restarted where it is
          start: |
            cd "$TRUEUP_NODE"
            python3 -m http.server --bind 127.0.0.1 "$PORT" > log 2>&1 &
            echo $! > pid
          stop: test ! -e "$TRUEUP_NODE/pid" || { kill "$(cat "$TRUEUP_NODE/pid")"; rm "$TRUEUP_NODE/pid"; }
          status: |
            python3 - <<'END' || exit 3
            import http.client, os
            server = http.client.HTTPConnection("127.0.0.1", int(os.environ["PORT"]), timeout=5)
            server.request("GET", "/")
            assert os.environ["TRUEUP_NODE"].encode() in server.getresponse().read()
            END
