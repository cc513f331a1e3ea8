# For the suites that take leases.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "${BASH_SOURCE[0]%/*}/support.bash"

# shellcheck disable=SC2034  # for the suites
show='echo "$CUDA_VISIBLE_DEVICES"'
tasks=()

# hold NAME OPTION...: starts a task that keeps its lease until `let_go NAME`, and waits until it has it.
hold() {
  mkfifo "$1.in" "$1.out"
  run-task "${@:2}" sh -c 'echo "$CUDA_VISIBLE_DEVICES" >$0.out; cat $0.in' "$1" 3>&- &
  tasks+=($!)
  cat "$1.out" >"$1.gpus"
}
let_go() { : >"$1.in"; }
