# Hooks run in the folder where the server is first started, so start it from this one.
hostname: localhost
port: 49100
# If this exists at the first start, its machines and tickets are imported.
db_url: sqlite:///resalloc.sqlite
