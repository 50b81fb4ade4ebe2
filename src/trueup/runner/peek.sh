# Runs a script that only looks, and tells how it ended on descriptor 2. Nothing touches the disk.
# It is evaluated by the leader of a new process group, and takes that group with it when it ends.
#
#     TRUEUP_RUN_SCRIPT, _CWD, _TIMEOUT, _PATH    as for wrapper.sh
#     TRUEUP_RUN_TAG                              begins each line that it writes
#
# It writes "TAG says LINE" for the last lines of output, then "TAG exit N", "TAG late" or
# "TAG vanished". Whichever of those comes first counts. Many share one pipe, so each line is
# written at once and is shorter than the 512 bytes that POSIX keeps together.

_trueup_tag=$TRUEUP_RUN_TAG _trueup_script=$TRUEUP_RUN_SCRIPT _trueup_cwd=$TRUEUP_RUN_CWD
_trueup_timeout=$TRUEUP_RUN_TIMEOUT _trueup_path=$TRUEUP_RUN_PATH
unset TRUEUP_RUN_TAG TRUEUP_RUN_SCRIPT TRUEUP_RUN_CWD TRUEUP_RUN_TIMEOUT TRUEUP_RUN_PATH
exec 3>&2 >/dev/null 2>&1
# Before the trap: a child that has yet to run would catch a signal that is meant to end it.
PATH=$_trueup_path sleep "$_trueup_timeout" 3>&- &
_trueup_timer=$!
# It outlasts the script's own `kill 0`. Caught rather than ignored, which the script would inherit.
trap : HUP TERM USR1 USR2 PIPE

{
    (
        exec 3>&-
        cd -- "$_trueup_cwd" || exit 126
        eval "$_trueup_script"
    )
    printf '\n%s %s\n' "$_trueup_tag" $?
} 2>&1 | {
    LC_ALL=C a= b= c= d= e=
    while IFS= read -r line; do
        case $line in
            "$_trueup_tag "*)
                for each in "$a" "$b" "$c" "$d" "$e"; do
                    [ -z "$each" ] || printf '%s says %.400s\n' "$_trueup_tag" "$each" >&3
                done
                echo "$_trueup_tag exit ${line##* }" >&3
                break ;;
            ?*) a=$b b=$c c=$d d=$e e=$line ;;
        esac
    done
    kill -s KILL "$_trueup_timer"
} &
if wait "$_trueup_timer"; then
    echo "$_trueup_tag late" >&3
else
    # Where process 1 reaps nothing, as in many containers, orphans would pile up.
    [ $? = 137 ] && wait
    echo "$_trueup_tag vanished" >&3
fi
kill -s KILL 0
