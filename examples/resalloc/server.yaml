# Try it from this folder, since hooks run where the server is first started:
#
#     trueup serve --resalloc .
#     trueup resalloc ticket-wait "$(trueup resalloc ticket --tag builder)"
hostname: localhost
port: 49100
# If this exists at the first start, its machines and tickets are imported.
db_url: sqlite:///resalloc.sqlite
