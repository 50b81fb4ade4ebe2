# Runs one script at most once, and leaves the outcome in a folder. Needs only POSIX sh and tools.
#
#     sh wrapper.sh TOKEN        as the leader of a new session
#
# TOKEN is random, and is in argv so that the wrapper can be told from a process that reuses its
# pid. Everything else arrives as TRUEUP_RUN_*, since argv is public:
#
#     DIR             the run's folder, which exists
#     FENCE, ATTEMPT  it does not start if FENCE has an entry with a higher number than ATTEMPT
#     SCRIPT, CWD     what to run, and where
#     TIMEOUT, GRACE  seconds until TERM (0: never), and from then until KILL
#     GATHER, LEFT    TIMEOUT in two parts; during the first (0: none) output may wait unread
#     CAPTURE         bytes of standard output to keep (0: it only goes to the log)
#     LOG, LOG_LIMIT  where output is appended, and the size at which that becomes LOG.1
#     HEADING         a line for the log, or nothing
#     SECRETS         how many SECRET_1, SECRET_2, ... there are
#     INITIALS        the first byte of each, which a shell is slow to cut from a long one
#     MARK            a byte that is rare in output
#     PATH            where the wrapper's own tools are, whatever PATH the script is given
#     SYNC            if not empty, the claim is put on disk before the script starts
#
# If descriptor 7 is open, no other process gets it, so that its closing tells of the wrapper's end.
#
# It leaves in DIR:
#
#     claim           lines of "PID TOKEN TIMEOUT"; whoever appends the first runs the script
#     pid, timer      the pids of the script's shell and of the deadline's
#     output          standard output, with MARK TOKEN N MARK for secret N, then MARK TOKEN "."
#     out.tail, err.tail    the latest output
#     out.gathered, err.gathered    the stream is no longer read by the line
#     late            the deadline has passed
#     seen            the uptime at which the session was last known to be this run's
#     status          "exit N", "late" or "stopped"; written last, and void without its newline
#
# Outside subshells every variable starts with _trueup_, so that none of the script's is changed.
# Starting a process costs more than all else here, so a quick script is run with few of them.

_trueup_token=$1
_trueup_dir=$TRUEUP_RUN_DIR
_trueup_end=$TRUEUP_RUN_MARK$1.
_trueup_gathered=$TRUEUP_RUN_MARK$1-
_trueup_signals='HUP INT QUIT TERM USR1 USR2 PIPE'

# Appends do not interleave, so of all who try only one finds its own line first.
claim() {
    set -- "$$ $_trueup_token $TRUEUP_RUN_TIMEOUT"
    echo "$1" >>"$_trueup_dir/claim" && read -r _trueup_rest <"$_trueup_dir/claim" || return
    [ "$_trueup_rest" = "$1" ] && return
    echo "it is already claimed" >&2
    return 1
}

superseded() {
    for _trueup_entry in "$TRUEUP_RUN_FENCE"/[0-9]*; do
        [ "${_trueup_entry##*/}" -gt "$TRUEUP_RUN_ATTEMPT" ] && return 0
    done
    return 1
}

# A sync that takes no arguments refuses or ignores them.
sync_claim() {
    PATH=$TRUEUP_RUN_PATH sync "$_trueup_dir/claim" "$_trueup_dir" "$_trueup_dir/.." \
        "$TRUEUP_RUN_FENCE" "$TRUEUP_RUN_FENCE/.." || PATH=$TRUEUP_RUN_PATH sync
}

note_seen() {
    read -r _trueup_uptime _trueup_rest </proc/uptime &&
        echo "$_trueup_uptime" >>"$_trueup_dir/seen"
}

finish() {
    note_seen
    echo "$1" >"$_trueup_dir/status"
    exit 0
}

# POSIX does not promise fractions of a second.
pause() {
    sleep "$1" &
    wait $! && return
    sleep $((${1%.*} + 1)) &
    wait $!
}

# Succeeds for only one of a stream's pump and the timer.
end_gathering() {
    set -C
    true >"$_trueup_dir/$1.gathered"
    set -- $?
    set +C
    return "$1"
}

# Interrupts a pump that waits for a newline. Opening a FIFO both ways does not wait for one that
# has ended.
interrupt() {
    end_gathering "$1" || [ ! -e "$_trueup_dir/$1.gathered" ] || return
    # In the background, since a full pipe must not hold up the deadline.
    printf '%s\n' "$_trueup_gathered" 1<>"$_trueup_dir/$1" &
}

# A process of its own, so that the deadline holds even if the wrapper is killed.
enforce_deadline() {
    exec 4>&- 5>&- 6<&- 7>&-
    pump=$!
    trap '[ $! = "$pump" ] || kill -s KILL $!; wait; exit' ALRM
    export LC_ALL=C PATH="$TRUEUP_RUN_PATH"
    if [ "$TRUEUP_RUN_GATHER" != 0 ]; then
        pause "$TRUEUP_RUN_GATHER"
        interrupt err
        [ "$TRUEUP_RUN_CAPTURE" -gt 0 ] && interrupt out
    fi
    pause "$TRUEUP_RUN_LEFT"
    echo >"$_trueup_dir/late"
    kill -s TERM 0
    pause "$TRUEUP_RUN_GRACE"
    note_seen
    kill -s KILL 0
}

# Sets `held` to the longest end of `text` that the next read might complete into an argument.
hold_back() {
    held= firsts=$initials
    for word; do
        first=${firsts%"${firsts#?}"} firsts=${firsts#?}
        # Only the last line need be searched, unless the word's first line is there in full.
        case $text in
            *"${word%%"$newline"*}$newline"*) rest=$text ;;
            *"$newline"*) rest=${text##*"$newline"} ;;
            *) rest=$text ;;
        esac
        while [ ${#rest} -gt ${#held} ]; do
            case $rest in *"$first"*) rest=${rest#*"$first"} ;; *) break ;; esac
            case $word in "$first$rest"?*)
                [ ${#rest} -ge ${#held} ] && held=$first$rest
                break
            esac
        done
    done
}

# Sets `found` to the argument that comes first in `text` (the longest, in a tie), `number` to its
# place among the arguments (from 0) and `before` to what precedes it.
find_first() {
    found= before=$text place=0
    for word; do
        case $text in *"$word"*)
            rest=${text%%"$word"*}
            if [ $((${#rest} < ${#before} || ${#rest} == ${#before} && ${#word} > ${#found})) = 1 ]
            then
                found=$word number=$place before=$rest
            fi
        esac
        place=$((place + 1))
    done
}

# Passes on what is `shown` to people and what is `kept` for the worker.
flush() {
    [ -n "$shown" ] || return 0
    printf %s "$shown" >>"$TRUEUP_RUN_LOG"
    if [ -n "$running" ]; then
        [ "$room" -gt 0 ] && printf %s "$kept" >>"$_trueup_dir/output"
        room=$((room - taken))
        [ ${#recent} -gt 2048 ] && older=$recent recent=
        recent=$recent$shown
        printf %s "$older$recent" >"$_trueup_dir/$stream.tail"
    fi
    unchecked=$((unchecked + ${#shown}))
    if [ "$unchecked" -gt $((TRUEUP_RUN_LOG_LIMIT / 32)) ]; then
        unchecked=0
        [ $(($(wc -c <"$TRUEUP_RUN_LOG") + 0)) -gt "$TRUEUP_RUN_LOG_LIMIT" ] &&
            mv -f "$TRUEUP_RUN_LOG" "$TRUEUP_RUN_LOG.1"
    fi
    shown= kept= taken=0
}

# Masks `text` and passes it on, all but the end that is `held`.
scan() {
    while find_first "$@"; [ -n "$found" ] && [ $((${#text} - ${#before})) -gt ${#held} ]; do
        shown=$shown$before kept=$kept$before taken=$((taken + ${#before}))
        if [ "$number" = 0 ]; then
            text=${text##*"$found"}
            flush
            [ "$capture" -gt 0 ] && printf %s "$found" >>"$_trueup_dir/output"
            running=
            exec 6>&-
        else
            text=${text#"$before$found"}
            shown=$shown'***' taken=$((taken + ${#found}))
            kept=$kept$TRUEUP_RUN_MARK$_trueup_token$number$TRUEUP_RUN_MARK
        fi
        [ ${#text} -lt ${#held} ] && hold_back "$@"
    done
    [ -n "$held" ] && text=${text%"$held"}
    shown=$shown$text kept=$kept$text taken=$((taken + ${#text}))
    flush
}

# Carries one stream for as long as anything writes to it, which for a background child is longer
# than the script lasts. Closing descriptor 6 says that all of the script's own output is on disk.
pump() {
    stream=$1 capture=$2 room=$2
    exec 7>&- 6>"$_trueup_dir/flushed" <"$_trueup_dir/$stream"
    # GNU dd would otherwise answer a USR1 to the group with a report, in the midst of the output.
    export LC_ALL=C PATH="$TRUEUP_RUN_PATH" POSIXLY_CORRECT=1
    umask 077
    newline='
'
    running=yes held= shown= kept= taken=0 older= recent= unchecked=0 block=16384
    initials=$TRUEUP_RUN_MARK$TRUEUP_RUN_INITIALS
    set -- "$_trueup_end"
    while [ $# -le "$TRUEUP_RUN_SECRETS" ]; do
        eval "set -- \"\$@\" \"\$TRUEUP_RUN_SECRET_$#\""
        # Shells cut strings in quadratic time.
        block=4096
    done
    text=
    if [ "$TRUEUP_RUN_GATHER" != 0 ]; then
        gather
        if [ ${#text} -gt "$block" ]; then
            # Too long to scan at once, so it goes back in front of the rest.
            exec 8<&0
            { exec 6>&-; printf %s "$text"; exec cat -u; } <&8 | relay "$@" &
            return
        fi
        [ -n "$ended" ] || hold_back "$@"
        scan "$@"
        [ -n "$ended" ] && return
    fi
    relay "$@"
}

# Sets `text` to all that a quick script prints, which takes no process. It stops short of the end
# when there is a lot, or when the timer interrupts.
gather() {
    ended= tried=
    while IFS= read -r chunk; do
        case $chunk in *"$_trueup_gathered")
            text=$text${chunk%"$_trueup_gathered"}
            return
        esac
        text=$text$chunk$newline
        if [ -z "$tried" ] && [ ${#text} -gt 2048 ]; then
            end_gathering "$stream" && return
            # The timer's line is on its way, and only this loop would know it.
            tried=yes
        fi
    done
    text=$text$chunk ended=yes
}

# dd is the one standard tool that takes what has arrived without waiting for a newline or a full
# buffer. Its report follows the data: that keeps trailing newlines, and tells the end of the stream
# from a block of NULs, which the shell drops.
relay() {
    while chunk=$(dd bs=$block count=1 2>&1); do
        text=${chunk%[01]+[01] records in*}
        [ -z "$text" ] && case $chunk in 0+0*) break ;; esac
        text=$held$text
        hold_back "$@"
        scan "$@"
    done
    text=$held held=
    scan "$@"
}

become_script() {
    cd -- "$TRUEUP_RUN_CWD" || exit 126
    while [ "$TRUEUP_RUN_SECRETS" -gt 0 ]; do
        unset "TRUEUP_RUN_SECRET_$TRUEUP_RUN_SECRETS"
        TRUEUP_RUN_SECRETS=$((TRUEUP_RUN_SECRETS - 1))
    done
    unset TRUEUP_RUN_FENCE TRUEUP_RUN_ATTEMPT TRUEUP_RUN_CWD TRUEUP_RUN_TIMEOUT TRUEUP_RUN_GRACE \
        TRUEUP_RUN_CAPTURE TRUEUP_RUN_LOG TRUEUP_RUN_LOG_LIMIT TRUEUP_RUN_HEADING \
        TRUEUP_RUN_SECRETS TRUEUP_RUN_INITIALS TRUEUP_RUN_MARK TRUEUP_RUN_PATH \
        TRUEUP_RUN_GATHER TRUEUP_RUN_LEFT TRUEUP_RUN_SYNC
    export TRUEUP_RUN="$_trueup_token"
    # The script's text may hold a secret, so it is not an argument either.
    set -- 'echo $$ >"$TRUEUP_RUN_DIR/pid"' \
        'eval "unset TRUEUP_RUN_DIR TRUEUP_RUN_SCRIPT; $TRUEUP_RUN_SCRIPT"'
    exec /bin/sh -c "$1; $2" sh
}

main() {
    # The helpers inherit this, and so outlast a signal to the group, even the script's `kill 0`.
    trap '' $_trueup_signals
    cd /

    # The wrapper claims the run, not the worker: a worker killed at any point of the start leaves
    # either no claim, or a wrapper that needs nothing more from it.
    claim || exit
    # A later attempt makes its entry and then reads the claims. This is the opposite order, so at
    # least one of the two sees the other.
    superseded 2>/dev/null && finish stopped
    for _trueup_entry in "$_trueup_dir/out" "$_trueup_dir/err" "$_trueup_dir/flushed"; do
        [ -p "$_trueup_entry" ] || PATH=$TRUEUP_RUN_PATH mkfifo "$_trueup_entry" || exit
    done
    exec </dev/null >/dev/null 2>&1
    [ -n "$TRUEUP_RUN_SYNC" ] && sync_claim

    [ -n "$TRUEUP_RUN_HEADING" ] && printf '%s\n' "$TRUEUP_RUN_HEADING" >>"$TRUEUP_RUN_LOG"
    pump err 0 &
    if [ "$TRUEUP_RUN_CAPTURE" -gt 0 ]; then
        pump out "$TRUEUP_RUN_CAPTURE" &
        exec 6<"$_trueup_dir/flushed" 5>"$_trueup_dir/err" 4>"$_trueup_dir/out"
    else
        # One pipe keeps the two streams in order.
        exec 6<"$_trueup_dir/flushed" 5>"$_trueup_dir/err" 4>&5
    fi
    # Only now, since it may write to the pipes, which must be open by then.
    _trueup_timer=
    if [ "$TRUEUP_RUN_TIMEOUT" != 0 ]; then
        enforce_deadline &
        _trueup_timer=$!
        echo $! >"$_trueup_dir/timer"
    fi

    # Caught rather than ignored, and in the foreground: the script gets default signal handling.
    trap : $_trueup_signals
    # Whoever signals the group leaves word first, so a signal ignored above is not lost.
    # The word is read in the subshell, whose traps are gone: any later signal then takes effect.
    (
        [ -h "$_trueup_dir/stopping" ] || [ -e "$_trueup_dir/late" ] && exit
        exec >&4 2>&5 4>&- 5>&- 6<&- 7>&-
        become_script
    )
    _trueup_code=$?
    trap '' $_trueup_signals

    # A background child may hold the pipes for ever, so the end is marked in the streams.
    printf %s "$_trueup_end" >&5
    [ "$TRUEUP_RUN_CAPTURE" -gt 0 ] && printf %s "$_trueup_end" >&4
    exec 4>&- 5>&-
    read -r _trueup_rest <&6

    # In these two cases the timer stays, to kill whatever ignores the first signal.
    [ -e "$_trueup_dir/late" ] && finish late
    [ -h "$_trueup_dir/stopping" ] && finish stopped
    if [ -n "$_trueup_timer" ]; then
        kill -s ALRM "$_trueup_timer"
        wait "$_trueup_timer"
    fi
    finish "exit $_trueup_code"
}

main
