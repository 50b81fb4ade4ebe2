# A machine here is a folder under machines/. A real pool's hooks call a cloud.
small: &builder
  max: 4
  max_prealloc: 2
  max_starting: 2
  tags: [builder]
  reuse_opportunity_time: 180
  cmd_new: mkdir -p "machines/$RESALLOC_NAME" && echo "$PWD/machines/$RESALLOC_NAME"
  cmd_delete: rm -rf "machines/$RESALLOC_NAME"
  cmd_livecheck: test -d "machines/$RESALLOC_NAME"
  cmd_release: find "machines/$RESALLOC_NAME" -mindepth 1 -delete
  cmd_list: mkdir -p machines && ls machines
  livecheck_period: 5
  # Trueup's own key. resalloc only warns about it.
  cmd_new_timeout: 5m

big:
  <<: *builder
  max: 1
  max_prealloc: 0
  tags: [{name: builder, priority: -10}]
  tags_on_demand: [big]
