# shellcheck shell=sh disable=SC2154  # The step's script and the plan set the variables.
# The one tool that every generated task runs. model.py computes the same results in Python.
#
#   scripts/STEP.sh TASK OUTPUT OPERAND...
#
# A step's script sets $version, $product, $habit and $role, and then sources this file. The script of a maker also
# defines print_subgraph. The result quotes every operand in order, so a result that is stale in any way differs from
# a fresh one. The test's own bookkeeping lies in $HISTORY_CONTROL, outside the project, where no command names it.
set -eu
task=$1 output=${2#@}
shift 2
# shellcheck disable=SC1091  # The test writes the plan before each run.
. "$HISTORY_CONTROL/plan"

note() { echo "$1 $task" >>"$HISTORY_CONTROL/journal"; }

# The lock lasts as long as any process of this attempt does.
exec 9>>"$HISTORY_CONTROL/locks/$task"
flock --nonblock --conflict-exit-code 75 9 || [ $? != 75 ] || note overlapped  # A signal may end flock too.
note started
[ -e "$output" ] || note found-nothing

# Suffers the planned fault, if that is meant for this task and this moment. Only "fail" strikes a retry too.
reach() {
  [ "$task $1" = "$victim $moment" ] || return 0
  if [ "$fault" != fail ]; then
    mkdir "$gate.used" 2>/dev/null || return 0
  fi
  if [ "$fault" != stop ]; then
    note failed
    exit 1
  fi
  { echo $$ >"$gate.reached" && read -r _; } <"$gate"
}

quote_stdin() {
  while IFS= read -r line || [ -n "$line" ]; do body="$body $line"; done
}

# A directory stands for its visible files, and the flag out/STEP/SAMPLE.done stands for side/STEP.SAMPLE.
quote_path() {
  if [ -d "$1" ]; then
    for entry in "$1"/*; do [ "$entry" = "$1/*" ] || quote_path "$entry"; done
  elif [ "${1%.done}" != "$1" ] && [ -e "$1" ]; then
    flag=${1#out/}
    flag=${flag%.done}
    quote_stdin <"side/${flag%/*}.${flag#*/}"
  else
    quote_stdin <"$1"
  fi
}

write() {
  if [ "$target" = - ]; then echo "$1"; else echo "$1" >>"$target"; fi
}

# Chooses the items from the step's work list, and appends their tasks to the subgraph, which must have been cleared.
make_subgraph() {
  place=0
  while read -r item; do
    if [ "$role" = maker ] || [ $(((${#body} + place) % 3)) != 0 ]; then items="$items $item"; fi
    place=$((place + 1))
  done <"work/${task%%.*}.txt"
  IFS=. read -r _ first second third <<END
$task
END
  print_subgraph "$first" "$second" "$third" >>"graphs/$task.tasks"
}

epoch=1 items=
for entry in $epochs; do [ "${entry%=*}" != "$task" ] || epoch=${entry#*=}; done
heading="$task $version e$epoch" body='('
for operand; do
  case $operand in
    +*) body="$body $operand" ;;
    -) quote_stdin ;;
    --file=*) quote_path "${operand#*=}" ;;
    *) quote_path "${operand#@}" ;; # The @ hides from run-task a file that the task is not to name.
  esac
done
body="$body )"

reach before
case $product in
  link)
    ln -sfn "../../$operand" "$output"
    reach midway
    reach after
    exit 0
    ;;
  directory)
    [ -d "$output" ] || mkdir "$output"
    target=$output/part0
    ;;
  flag) target=side/$task ;;
  *) target=$output ;;
esac

[ "$habit" != skip ] || [ ! -s "$target" ] || exit 0
[ "$habit" = append ] || [ "$target" = - ] || : >"$target"
[ "$habit" != scratch ] || echo scratch >"$output.$$.txt"
write "$heading"
[ "$role" = plain ] || make_subgraph
if [ "$product" = directory ]; then
  # The number of parts varies, so that a part which an earlier attempt left behind shows.
  [ $((${#body} % 3)) -lt 1 ] || echo "$task part1" >"$output/part1"
  [ $((${#body} % 3)) -lt 2 ] || echo "$task part2" >"$output/part2"
  for item in $items; do echo "$item $version" >"$output/part-$item"; done
fi
reach midway
if [ "$habit" = late ]; then
  { sleep 0.02 && write "$body"; } &
else
  write "$body"
fi
[ "$habit" != scratch ] || rm "$output.$$.txt"
[ "$product" != flag ] || : >"$output"
reach after
