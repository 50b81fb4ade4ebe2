# The far side of a connection: functions that the worker calls through the shell's standard input.
# Needs only POSIX sh and tools. It keeps nothing in memory, so any other connection can take over.
#
#     ROOT/KEY/                     one incarnation; ROOT is under the login's state folder
#     ROOT/KEY/NUMBER/NAME.run/     one run, as wrapper.sh describes it; the highest NUMBER is the fence
#     ROOT/KEY/NUMBER/expired       its runs have been cleared away, and must not start again
#     ROOT/KEY/log, sent            the scripts' output, and how many bytes of it a worker has taken
#     ROOT/KEY/going                the incarnation is being deleted
#
# To a run's folder it adds `alive`, a FIFO that the wrapper holds open; `boot`, which names the
# boot that it was started in; `complaint`; and `stopping` and `stopped-at`, before any signal.
#
# Requests are served one at a time, so none may wait for anything. They answer on standard output,
# in parts. Whatever goes on in the background reports on descriptor 3, in lines that are short
# enough not to interleave. The worker has set token, proc, evaluate, wrapper and peeker.

# A login script may have left its last line unended.
echo >&2
exec 3>&2 2>/dev/null
root=${XDG_STATE_HOME:-$HOME/.local/state}/trueup-node
cd
home=$PWD
tools=/usr/bin:/bin:$PATH
boot=unknown
read -r boot <"$proc/sys/kernel/random/boot_id"
setsid=$(PATH=$tools; command -v setsid)
fractions=
PATH=$tools sleep 0.001 && fractions=yes

part() {
    printf '\n%s\n' "$token"
    [ $# = 0 ] || printf %s "$1"
}

over() {
    printf '\n%s.\n' "$token"
}

# Without setsid, job control gives a process group, in the shells that have it with no terminal.
hello() {
    if [ -n "$setsid" ] || (set -m; sleep 5 & kill -s KILL -- -$!); then
        part ready
    else
        part "it has no setsid, and its /bin/sh has no job control"
    fi
}

# Sets `line` to a file's first line, which is void without its newline.
first_line() {
    read -r line <"$1" || line=
}

# Sets `now` to hundredths of a second, on a clock that nobody can set if there is one.
clock() {
    if read -r uptime line <"$proc/uptime"; then
        now=$((${uptime%.*} * 100 + 1${uptime#*.} - 100))
    else
        uptime= now=$(date +%s)00
    fi
}

# Sets `members` to "PID:PARENT:GROUP" for each living process of the run. A pid is not reused while
# a group or session bears it, so they are all ours or all a stranger's.
find_members() {
    members= ours=
    first_line "$run/boot"
    [ "$line" = "$boot" ] || return 0
    first_line "$run/claim"
    set -f; set -- $line; set +f
    case $#:$1 in 3:*[!0-9]*) return 0 ;; 3:[0-9]*) ;; *) return 0 ;; esac
    if [ -d "$proc/1" ] || [ -d "$proc/self" ]; then
        members_by_proc "$1" "$2"
    else
        members_by_ps "$1" "$2"
    fi
    [ -n "$ours" ] || members=
}

members_by_proc() {
    leader=$1 mark=$2 seen=-1
    while read -r line; do
        case $line in *[0-9].[0-9][0-9]) seen=$((${line%.*} * 100 + 1${line#*.} - 100)) ;; esac
    done <"$run/seen"
    for pid in $(
        LC_ALL=C grep -l -e ") . [0-9]* $leader " -e ") . [0-9]* [0-9]* $leader " \
            "$proc"/[0-9]*/stat
    ); do
        read -r line <"$pid" || continue
        set -- ${line##*) }
        pid=${pid%/stat}
        [ "$3" = "$leader" ] || [ "$4" = "$leader" ] || continue
        # A main thread that has exited shows as a zombie while the others run on.
        [ "$1" = Z ] && [ "${18}" -le 1 ] && continue
        members="$members ${pid##*/}:$2:$3"
        # Servers overwrite their arguments and environment, but cannot change when they began.
        [ -n "$ours" ] || [ "${20}" -le "$seen" ] ||
            LC_ALL=C grep -q "$mark" "$pid/cmdline" "$pid/environ" && ours=yes
    done
}

members_by_ps() {
    members=$(
        ps -A -ww -o pid= -o ppid= -o pgid= -o stat= -o args= |
            while read -r pid parent group state arguments; do
                case $group:$state in "$1":Z*) ;; "$1":*)
                    echo "$pid:$parent:$group"
                    case $arguments in *"$2"*) echo ours ;; esac
                esac
            done
    )
    set -- $members
    members=
    for line; do
        case $line in ours) ours=yes ;; *) members="$members $line" ;; esac
    done
}

# Signals each group once. Unlike a list of pids, that also reaches a child just forked.
send() {
    groups=
    for line in $members; do
        case "$groups " in *" ${line##*:} "*) continue ;; esac
        groups="$groups ${line##*:}"
        kill -s "$1" -- "-${line##*:}"
    done
}

only_timer() {
    first_line "$run/timer"
    for member in $members; do
        case :${member%:*}: in *":$line:"*) ;; *) return 1 ;; esac
    done
}

# Takes the next step in ending the run's processes, and succeeds if they are dead. The arguments
# are the first signal, or nothing, and the grace in hundredths of a second.
stop() {
    clock
    find_members
    # A process that forks and exits can slip through one scan.
    [ -n "$members" ] || find_members
    [ -n "$members" ] || return 0
    [ -z "$uptime" ] || echo "$uptime" >>"$run/seen"
    first_line "$run/stopped-at"
    if [ -z "$line" ]; then
        [ -h "$run/stopping" ] || ln -s "$now" "$run/stopping"
        if echo "$now" >"$run/stopped-at"; then
            [ -z "$1" ] || { send "$1"; send CONT; }
        else
            # On a full disk there is no telling when the grace began.
            send KILL
        fi
    elif [ "$now" -ge $((line + $2)) ] || only_timer; then
        send KILL
    fi
    return 1
}

has_exited() {
    first_line "$run/status"
    case $line in "exit "*) ;; *) return 1 ;; esac
}

# Each of these answers, and ends the request, if the attempt cannot go on.
refuse_if_superseded() {
    for entry in "$fence"/[0-9]*; do
        if [ "${entry##*/}" -gt "$number" ]; then part superseded; exit; fi
    done
}

fail() {
    refuse_if_superseded
    part failed; part "$1"; exit
}

locate() {
    fence=$root/$1 number=$2 run=$root/$1/$2/$3 their_path=$PATH
    PATH=$tools
}

revoke_lower() {
    refuse_if_superseded
    if [ ! -d "$fence/$number" ]; then
        # From here on no lower wrapper gets past its claim, so the claims below are all.
        line=$(umask 077; mkdir -p "$fence/$number" 2>&1) || fail "$line"
        refuse_if_superseded
    fi
    [ -z "$going" ] || [ -e "$fence/going" ] || echo >"$fence/going"
    own=$run busy= lower=
    for attempt in "$fence"/[0-9]*; do
        [ "${attempt##*/}" -lt "$number" ] || continue
        lower="$lower ${attempt##*/}"
        for run in "$attempt"/*.run; do
            # What a script that exited by itself has left running is its work.
            has_exited && [ ! -h "$run/stopping" ] || stop TERM "$grace" || busy=yes
        done
    done
    run=$own
    if [ -n "$busy" ]; then part busy; exit; fi
    [ -n "$lower" ] || return 0
    # Moved away whole first. A run that had lost its status and not yet its claim would look
    # unfinished, and the daemon that it left would be killed.
    for attempt in $lower; do mv "$fence/$attempt" "$fence/old.$attempt"; done
    rm -rf "$fence"/old.*
}

# enter KEY NUMBER GOING GRACE
enter() {
    locate "$1" "$2"
    going=$3 grace=$4
    revoke_lower
    part entered
}

# start KEY NUMBER GOING GRACE NAME TAG TOKEN LOGGED [VARIABLE=VALUE...]
# With no variables it only re-attaches. TAG is reported once the wrapper has ended.
start() {
    locate "$1" "$2" "$5"
    going=$3 grace=$4 tag=$6 mark=$7 log=/dev/null
    [ -z "$8" ] || log=$fence/log
    shift 8
    revoke_lower
    if [ -e "$fence/$number/expired" ]; then part lost; exit; fi
    if [ ! -p "$run/alive" ]; then
        if [ $# = 0 ]; then part lost; exit; fi
        line=$(
            exec 2>&1
            mkdir -p "$run" && mkfifo "$run/out" "$run/err" "$run/flushed" "$run/alive"
        ) || [ -p "$run/alive" ] || fail "$line"
    fi
    # Opened both ways first, so that neither waits. With no wrapper, the watcher ends at once.
    exec 7<>"$run/alive" 8<"$run/alive"
    if [ $# != 0 ] && [ ! -s "$run/claim" ]; then
        # Written over, not emptied first: another connection may be reading it.
        echo "$boot" 1<>"$run/boot" || fail "cannot write in $run"
        (launch "$@") >/dev/null 2>>"$run/complaint" 3>&- 8<&-
    fi
    exec 7>&-
    { read -r line <&8; echo "$tag ended" >&3; } >/dev/null &
    part watching
}

launch() {
    export TRUEUP_RUN_DIR="$run" TRUEUP_RUN_FENCE="$fence" TRUEUP_RUN_ATTEMPT="$number" \
        TRUEUP_RUN_LOG="$log" TRUEUP_RUN_CWD="$home" TRUEUP_RUN_PATH="$tools" \
        TRUEUP_RUN_TEXT="$wrapper" PATH="$their_path"
    _trueup_setsid=$setsid _trueup_text=$evaluate _trueup_mark=$mark
    export "$@"
    set -- /bin/sh -c "$_trueup_text" trueup-wrapper "$_trueup_mark"
    # The second setsid finds itself a leader, so it forks and returns. With `&` in its place, the
    # script and all its children would ignore INT and QUIT for good.
    [ -z "$_trueup_setsid" ] || exec "$_trueup_setsid" "$_trueup_setsid" "$@"
    set -m
    "$@" &
}

# result KEY NUMBER NAME GRACE OVERDUE, for a run whose wrapper has ended or should have.
result() {
    locate "$1" "$2" "$3"
    refuse_if_superseded
    if ! has_exited; then
        [ -z "$5" ] || echo >"$run/late"
        # A late script has had its TERM, and many programs take a second one as "give up".
        signal=TERM
        [ -e "$run/late" ] && [ -z "$5" ] && signal=
        stop "$signal" "$4" || { part busy; exit; }
    fi
    # It is about to be called vanished, so it must not start after all.
    [ -s "$run/claim" ] || [ -s "$run/complaint" ] || echo lost >>"$run/claim"
    part ended
    for name in claim status; do first_line "$run/$name"; part "$line"; done
    [ -e "$run/late" ] && part late || part
    for name in complaint err.tail out.tail output; do
        part
        [ ! -s "$run/$name" ] || cat "$run/$name"
    done
    # A later attempt may have been clearing the folder while it was read.
    refuse_if_superseded
    part whole
}

# unsent KEY: the name of a log file, how much of it has been taken, and the rest.
unsent() {
    locate "$1"
    name=log
    [ -e "$fence/log.1" ] && name=log.1
    first_line "$fence/sent"
    case $line in '' | *[!0-9]*) line=0 ;; esac
    part "$name"; part "$line"; part
    [ ! -s "$fence/$name" ] || exec tail -c "+$((line + 1))" "$fence/$name"
}

# taken KEY NAME SIZE
taken() {
    locate "$1"
    if [ "$2" = log ]; then
        echo "$3" >"$fence/sent"
    else
        rm -f "$fence/sent" "$fence/$2"
    fi
}

discard() {
    locate "$1"
    rm -rf "$fence"
}

# peek TIMEOUT VARIABLE=VALUE...
peek() {
    [ -n "$fractions" ] || case $1 in *.*) line=$((${1%.*} + 1)); shift; set -- "$line" "$@" ;; esac
    export TRUEUP_RUN_TIMEOUT="$1" TRUEUP_RUN_CWD="$home" TRUEUP_RUN_PATH="$tools" \
        TRUEUP_RUN_TEXT="$peeker"
    _trueup_setsid=$setsid _trueup_text=$evaluate
    shift
    export "$@"
    exec >/dev/null 2>&3 3>&-
    [ -z "$_trueup_setsid" ] || exec "$_trueup_setsid" /bin/sh -c "$_trueup_text" sh
    set -m
    /bin/sh -c "$_trueup_text" sh &
}

# Clears away the runs and log of an incarnation that has had no attempt for 30 days, or for a day
# since its deletion began. The fence stays: for ever, or for 30 more days after a deletion.
sweep() {
    PATH=$tools
    cd "$root" || return
    [ -e swept ] && [ -z "$(find swept -mtime +0)" ] && return
    echo >swept
    old=$(find . ! -name . -prune -type d -mtime +29)
    for fence in $(find . ! -name . -prune -type d -mtime +0); do
        case $old in *"$fence"*) long=yes ;; *) long= ;; esac
        [ -n "$long" ] || [ -e "$fence/going" ] || continue
        busy= cleared=yes
        for run in "$fence"/[0-9]*/*.run; do
            [ -d "$run" ] || continue
            cleared=
            has_exited || { find_members; [ -z "$members" ] || busy=yes; }
        done
        if [ -n "$long" ] && [ -n "$cleared" ] && [ -e "$fence/going" ]; then
            rm -rf "$fence"
        elif [ -z "$busy" ]; then
            for attempt in "$fence"/[0-9]*; do
                # An attempt that has only just begun is not the one that was found idle.
                [ -e "$attempt/expired" ] || [ -z "$(find "$attempt" -prune -mtime +0)" ] ||
                    { echo >"$attempt/expired" && rm -rf "$attempt"/*.run; }
            done
            [ -e "$fence/log" ] && rm -f "$fence/log" "$fence/log.1" "$fence/sent"
        fi
    done
}
