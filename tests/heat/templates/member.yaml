heat_template_version: wallaby

parameters:
  label: {type: string}
  size: {type: number, constraints: [range: {max: 9}]}
  words: {type: comma_delimited_list}
  unset: {type: boolean, default: false}

resources:
  kept: {type: OS::Heat::Value, properties: {value: {get_param: label}}}

outputs:
  OS::stack_id: {value: {get_attr: [kept, value]}}
  facade: {value: [resource_facade: metadata, resource_facade: deletion_policy]}
  all:
    value: {size: {get_param: size}, words: {get_param: words}, unset: {get_param: unset}}
