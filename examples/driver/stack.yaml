resources:
  db:
    type: Example::Database
    properties: {name: shop, journal: wal}

outputs:
  path: {value: {get_attr: [db, path]}}
