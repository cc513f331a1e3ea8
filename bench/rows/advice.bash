# shellcheck disable=SC2016  # jq's variables
# rerun_error LABEL OPTION...: reruns the graph as advised on the log `first`, and shows how far off the advice was.
rerun_error() {
  profile advise --json first >advice
  run-task --graph tasks --log second -j "$(jq -s '.[0].slots' advice)" "${@:2}"
  profile summary --json second >rerun
  row "$1" "$(jq -s '100 * (.[0].predicted_us / .[-1].runs[0].elapsed_us - 1 | fabs)' advice rerun)" % '<=' 15
  rm first second
}

seq 8 | jq -c '{name: tostring, cmd: "sleep 0.8"}' >tasks
echo '{"name":"last","cmd":"sleep 0.7","deps":["1","8"]}' >>tasks
run-task --graph tasks --log first -j2
rerun_error "more slots: error against a real rerun"

(($(nproc) >= 2)) || { echo "skipped: the advice on memory needs two CPUs" && return; }
seq 4 | jq -c '{name: tostring, cmd: "sleep 0.8"}' >tasks
run-task --graph tasks --log first --mem 8G --mem-total 10G
rerun_error "a smaller --mem: error against a real rerun" --mem 16M --mem-total 10G
