heat_template_version: wallaby
description: Nested templates, groups and the types with no object, seen through outputs.

resources:
  number: {type: OS::Heat::Value, properties: {type: number, value: '7'}}
  words: {type: OS::Heat::Value, properties: {type: comma_delimited_list, value: [x, y]}}
  flag: {type: OS::Heat::Value, properties: {type: boolean, value: 'True'}}
  nothing: {type: OS::Heat::None, properties: {any: thing}}
  random:
    type: OS::Heat::RandomString
    properties: {length: 4, character_classes: [], character_sequences: [sequence: z]}
  script: {type: OS::Heat::SoftwareConfig, properties: {config: "#!/bin/sh\ntrue\n"}}
  cloud:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config: {packages: [git], write_files: [{path: /é, content: "a\nb", permissions: '0644'}]}
  single:
    type: member.yaml
    metadata: {colour: red}
    properties:
      label: {get_resource: random}
      size: {get_attr: [number, value]}
      words: {get_attr: [words, value]}
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      index_var: __n__
      removal_policies: [resource_list: [1]]
      resource_def:
        type: member.yaml
        properties:
          label: {list_join: [-, [{get_attr: [random, value]}, __n__]]}
          size: __n__
          words: [a, b__n__]

outputs:
  values: {value: [get_attr: [number, value], get_attr: [words, value], get_attr: [flag, value]]}
  nothing: {value: [get_attr: [nothing, anything]]}
  script: {value: {get_attr: [script, config]}}
  cloud: {value: {get_attr: [cloud, config]}}
  single: {value: {get_attr: [single, all]}}
  single_id: {value: {get_resource: single}}
  single_inside: {value: {get_attr: [single, resource.kept.value]}}
  single_facade: {value: {get_attr: [single, facade]}}
  single_miss: {value: [get_attr: [single, all, nowhere]]}
  refs: {value: {get_attr: [group, refs]}}
  refs_map: {value: {get_attr: [group, refs_map]}}
  removed: {value: {get_attr: [group, removed_rsrc_list]}}
  each: {value: {get_attr: [group, all, size]}}
  by_name: {value: {get_attr: [group, attributes, all]}}
  one: {value: {get_attr: [group, resource.2.all]}}
  one_id: {value: {get_attr: [group, resource.2]}}
