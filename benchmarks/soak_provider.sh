# The soak's provider: a machine, a disk or a running service is a file under $SOAK_SITE.
machine=$SOAK_SITE/machines/$TRUEUP_UID
service=$TRUEUP_STACK.$TRUEUP_RESOURCE
up=$SOAK_SITE/up/$service.$TRUEUP_NODE
disk=$SOAK_SITE/disks/$service.$TRUEUP_NODE

weather() {
    [ ! -e "$SOAK_SITE/faults/$1-hangs" ] || sleep 600
    [ ! -e "$SOAK_SITE/faults/$1-fails" ] || { echo "$1 is out of order" >&2; exit 1; }
}

broken() { echo "$1" >> "$SOAK_SITE/broken"; }

# A create or a start that fails has had its effect.
create() {
    [ ! -e "$machine" ] || broken "$TRUEUP_UID was made twice"
    : > "$machine"
    weather create
    echo "$TRUEUP_UID"
}
start() {
    for each in "$SOAK_SITE/up/$service".*; do
        [ "$each" = "$up" ] || [ ! -e "$each" ] || broken "$service runs on two nodes"
    done
    : > "$up"
    weather start
}
check() { weather check; [ -e "$machine" ] || exit 3; }
health() { weather check; [ -e "$machine" ]; }
delete() { weather delete; rm -f "$machine"; }
status() { weather check; [ -e "$up" ] || exit 3; }
stop() { weather stop; rm -f "$up"; }
provision() { : > "$disk"; }
provisioned() { [ -e "$disk" ] || exit 3; }
unprovision() { rm -f "$disk"; }
