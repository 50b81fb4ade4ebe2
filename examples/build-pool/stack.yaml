description: >
  A pool of builders that needs no cloud. Each "machine" is a folder under machines/; put your
  provider's commands, or a server type, in its place.

parameters:
  max: {type: number, default: 4}

resources:
  builders:
    type: Trueup::Pool
    properties:
      tags: [builder]
      max: {get_param: max}
      max_prealloc: 2
      max_starting: 2
      reuse_opportunity_time: 1m
      release: {run: 'rm -rf "machines/$TRUEUP_UID/build"'}
      member:
        type: Trueup::Command
        properties:
          create: |
            echo "booting $TRUEUP_MACHINE_NAME" >&2
            sleep 1
            mkdir -p "machines/$TRUEUP_UID" && echo "$PWD/machines/$TRUEUP_UID"
          check: test -d "machines/$TRUEUP_UID" || exit 3
          delete: rm -rf "machines/$TRUEUP_UID"
        timeout: 1m
        health: {run: 'test ! -e "machines/$TRUEUP_UID/broken"', every: 5s, grace: 10s}
