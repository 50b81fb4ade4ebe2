# PostgreSQL, a server and two more workers. See docs/postgresql.md.
name: trueup

x-daemon: &daemon
  build: {context: ., dockerfile: Containerfile}
  # Scripts are detached, so something has to reap them.
  init: true
  restart: unless-stopped
  depends_on:
    database: {condition: service_healthy}
  environment:
    TRUEUP_STATE: postgresql://trueup@database/trueup
    PGPASSWORD: ${DATABASE_PASSWORD:?choose a password for the database}
    # The first to start makes it.
    TRUEUP_KEY_FILE: /srv/trueup/key
    # Any of them may run the scripts of a stack, which are uploaded to the volume that all have.
    TRUEUP_LABEL: compose

# Each daemon keeps its host name and its own volume, by which it knows its scripts and logs again.
services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: trueup
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?choose a password for the database}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=trueup]
      interval: 2s
      retries: 30
    volumes: ["database:/var/lib/postgresql/data"]

  server:
    <<: *daemon
    hostname: server
    # Plain HTTP is published on the host's loopback only. For more, add --tls-cert and --tls-key.
    command: [serve, "--listen=0.0.0.0:7480", --allow-plain-http, --uploads=/srv/trueup/stacks]
    ports: ["127.0.0.1:7480:7480"]
    volumes: ["shared:/srv/trueup", "server:/var/lib/trueup"]

  worker1:
    <<: *daemon
    hostname: worker1
    volumes: ["shared:/srv/trueup", "worker1:/var/lib/trueup"]

  worker2:
    <<: *daemon
    hostname: worker2
    volumes: ["shared:/srv/trueup", "worker2:/var/lib/trueup"]

volumes:
  database:
  shared:
  server:
  worker1:
  worker2:
