#!/usr/bin/env bats
# profile table and diff do not mislead, and the report shows what was found.
# shellcheck disable=SC2016  # the dollars are jq's and the inner shells'
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  echo 'echo "loss=$(($1 * 10 + $2 + ${EXTRA:-0} + $4))"' >train
}

# sweep OPTION... -- ARGUMENT...: the loss is ten times lr, plus the seed and the second argument.
sweep() {
  local options=()
  while [[ $1 != -- ]]; do options+=("$1") && shift; done
  run-task --log log --resume --result 'loss=loss=(\S+)' "${options[@]}" sh train '{lr}' '{seed}' "${@:2}" >/dev/null
}

table_is() { profile table --json "${@:3}" log >rows && holds rows "map($1) == $2"; }

@test "--by gives each value's count, mean and deviation" {
  sweep --vary lr=2,1 --vary seed=1..3 -- --epochs 0
  table_is '[.lr, .count, .loss, .loss_sd]' '[[1, 3, 12, 1], [2, 3, 22, 1]]' --by lr --sort loss
  table_is '[.count, .loss_sd]' '[range(6) | [1, null]]' --by lr,seed
  profile table --by lr log >seen
  same "$(head -n 1 seen | xargs)" "lr count loss loss_sd time memory"
  fails 1 "no task has 'rl'" profile table --by rl log
  fails 1 "no task has 'seed'" profile table --by lr --sort seed log
}

@test "a trial that was stopped or diverged never wins, alone or in a mean" {
  cat >log <<'END'
{"name":"a1","status":"ok","categories":{"m":"a"},"results":{"loss":3,"count":1}}
{"name":"a2","status":"cancelled","categories":{"m":"a"},"results":{"loss":0}}
{"name":"b1","status":"ok","categories":{"m":"b"},"results":{"loss":1}}
{"name":"b2","status":"ok","categories":{"m":"b"},"results":{"loss":"NaN"}}
{"name":"c1","status":"timeout","categories":{"m":"c"},"results":{"loss":0.5}}
END
  table_is .name '["b1", "a1", "b2", "a2", "c1"]' --sort loss
  table_is .name '["a1", "b1", "b2", "c1", "a2"]' --sort -loss
  table_is '[.m, .count, .left_out, .loss, .["result.count"]]' '[["a", 1, 1, 3, 1], ["b", 2, 0, "NaN", null], ["c", 1, 0, 0.5, null]]' --by m --sort loss
  table_is .status '["ok", "ok", "timeout"]' --by m --sort loss
  sed -i '/b2/ s/"ok"/"failed"/' log
  echo '{"name":"a3","status":"ok","categories":{"m":"a"}}' >>log
  table_is '[.m, .count, .loss]' '[["a", 1, 3], ["c", 1, 0.5], ["b", 2, "NaN"]]' --by m --sort loss
}

@test "a mean that lacks a seed does not win, and hidden columns do not hide that" {
  cat >log <<'END'
{"name":"a1","status":"ok","categories":{"m":"a"},"results":{"loss":1}}
{"name":"a2","status":"failed","categories":{"m":"a"}}
{"name":"b1","status":"ok","categories":{"m":"b"},"results":{"loss":2}}
END
  table_is .m '["b", "a"]' --by m --sort loss
  fails 0 "1 row has a mean that leaves out some of its tasks; the column left_out" profile table --by m --columns m,loss log
  same "$(profile table --by m --columns m,loss,left_out,differs log 2>&1 >/dev/null)" ""
}

@test "two sweeps that differ in a fixed flag are both shown, and are not averaged together" {
  sweep --vary lr=1,2 --vary seed=1,5 -- --epochs 5 --out 'a/lr{lr}_{seed}'
  sweep --vary lr=2,3 --vary seed=1,5 -- --epochs 100 --out 'b/lr{lr}_{seed}' --amp
  table_is .loss '[16, 20, 26, 30, 121, 125, 131, 135]' --sort loss
  table_is '[.lr, .differs, .count, .loss]' '[[1, "--epochs 5", 2, 18], [2, "--epochs 5", 2, 28],
    [2, "--epochs 100 --amp", 2, 123], [3, "--epochs 100 --amp", 2, 133]]' --by lr --sort loss
  tac log >backwards
  printed=$(profile table --sort loss backwards)
  same "$printed" "$(profile table --sort loss log)"
}

@test "a fixed flag sets sweeps apart that share no trial, and a value that was added does not" {
  sweep --vary lr=1 --vary seed=1 -- --epochs 1
  sweep --vary lr=1 --vary seed=1,2 -- --epochs 1
  sweep --vary lr=2 --vary seed=1,2 -- --epochs 1
  table_is '[.lr, .differs, .count]' '[[1, null, 2], [2, null, 2]]' --by lr
  sweep --vary lr=1 --vary seed=3,4 -- --epochs 50
  table_is '[.lr, .differs, .count]' '[[1, "--epochs 1", 2], [2, "--epochs 1", 2], [1, "--epochs 50", 2]]' --by lr
}

@test "commands that were run one by one are averaged, and told apart where they share a name" {
  for loss in 1 2 3; do run-task --log log --category model=a --result 'loss=(.+)' echo $loss; done
  table_is '[.model, .count, .loss]' '[["a", 3, 2]]' --by model
  rm log
  for program in "echo 1" "echo 2" "printf 3"; do run-task --log log --name a --result 'loss=(.+)' -c "$program"; done
  table_is '[.differs, .loss]' '[["echo 1", 1], ["echo 2", 2], ["printf 3", 3]]'
}

@test "sweeps that differ in a variable or a category are both shown too" {
  sweep --vary lr=1 --vary seed=1 --env EXTRA=1 -- --epochs 0
  sweep --vary lr=1 --vary seed=1,2 --env EXTRA=1 -- --epochs 0
  sweep --vary lr=1 --vary seed=1,2 --env EXTRA=2 -- --epochs 0
  table_is '[.differs, .count, .loss]' '[["sweep 1 (--env or redirections)", 2, 12.5], ["sweep 2 (--env or redirections)", 2, 13.5]]' --by lr
  rm log
  for place in a b; do sweep --vary lr=1 --vary seed=1,2 -- --epochs 0 --out "$place/{#}"; done
  table_is '[.differs, .count]' '[["sweep 1 (--out)", 2], ["sweep 2 (--out)", 2]]' --by lr
  rm log
  for size in 1 2; do SIZE=$size run-task --log log --vary x=1 --resume -c 'echo $SIZE'; done
  table_is .differs '["sweep 1 ($SIZE)", "sweep 2 ($SIZE)"]'
  rm log
  for model in a b; do run-task --log log --name t --category "model=$model" true; done
  table_is '[.model, .differs]' '[["a", null], ["b", null]]'
}

@test "a mended or repeated task has one row" {
  fails 1 "" run-task --log log --name a false
  run-task --log log --name a true
  run-task --log log --name a true
  for word in old new; do run-task --log log --name b --stdout made echo $word; done
  table_is '[.name, .status, .cmd, .differs]' '[["a", "ok", "true", null], ["b", "ok", "echo new", null]]' --columns name,status,cmd,differs
}

@test "a trial that ran an older script says so, until --touch accepts it" {
  sweep --vary lr=1,2 --vary seed=1 -- --epochs 0
  echo '# edited' >>train
  sweep --vary lr=2 --vary seed=1 -- --epochs 0
  table_is .differs '["older train", null]' --sort lr
  table_is .differs '["older train"]' --name 'lr=1,*'
  table_is .loss '[21, 11]' --sort loss
  table_is .loss '[21, 11]' --by lr --sort loss
  sweep --vary lr=1,2 --vary seed=1 --touch -- --epochs 0
  table_is '[.differs, .loss]' '[[null, 11], [null, 21]]' --sort lr
}

@test "cmd and start are columns, unless a parameter is called so" {
  echo '{"name":"a","cmd":["echo","a b"],"start_us":1700000000000000}' >log
  profile table --columns cmd,start log >seen
  same "$(tail -n 1 seen)" "echo 'a b'  2023-11-14 22:13:20"
  table_is .start '[1700000000]' --columns start
  echo '{"name":"b","numerics":{"start":5},"start_us":1}' >>log
  table_is .start '[null, 5]'
}

@test "a target's row counts all the lines of its last recipe, and only a line's last attempt" {
  printf 'install: part\n\t@install -d a\n\t@workload brief 50\n\t@test -e b || { touch b; false; }\n\t@install -d c\npart:\n\t@true\n' >Makefile
  run-task --make --log log make -s install || true
  rm b
  run-task --make --log log --retries 1 make -s install
  jq -s '.[-1].run as $run | map(select(.run == $run and .name == "install" and .status == "ok"))
    | {time: (map(.wall_us) | add / 1e6), memory: (map(.mem_bytes) | max), lines: length}' log >expected
  profile table --json --name install --columns status,time,memory,cmd log >rows
  holds <(cat expected rows) 'length == 2 and .[0].lines == 4 and .[1].status == "ok" and .[0].memory == .[1].memory
    and (.[0].time - .[1].time | fabs) < 1e-9 and (.[1].cmd | startswith("install -d a; workload") and endswith("; install -d c"))'
}

@test "diff does not take tasks that were up to date for removed, or for new" {
  list() { run-task --log log --vary "x=$1" "${@:2}" -c 'test -e {x}.ok'; }
  changes_are() { profile diff --json log >seen && holds seen "[map(.added[]), map(.removed[])] == $1"; }
  touch {1,2,3,5}.ok
  fails 1 "" list 1..4 --resume
  touch 4.ok
  list 1..5 --resume
  changes_are '[["x=5"], []]'
  profile diff log >seen
  lacks "$(cat seen)" "first time"
  list 1..5
  changes_are '[[], []]'
  list 1..2
  changes_are '[[], ["x=3", "x=4", "x=5"]]'
  # An earlier release did not record whether a run was resumed.
  head -n 6 log | jq -c 'del(.partial)' >older
  holds <(profile diff --json older) 'map(.removed[]) == []'
}

findings_of() { profile report log >report.html && in_browser findings.cjs "$PWD/report.html" >seen; }

@test "the report plots each result against each varied key, and names the best trial and setting" {
  needs_peer node_modules
  jq -nc '(0.001, 0.01, 0.1) as $lr | ("adam", "<b>sgd") as $opt | range(1; 4) as $seed | {name: "lr=\($lr),opt=\($opt),seed=\($seed)",
    status: "ok", numerics: {lr: $lr, seed: $seed, width: 64}, categories: {opt: $opt},
    results: {loss: (($lr | log10 | . + 2 | fabs) + ($opt | length) / 10 + $seed / 100), accuracy: ($lr + $seed + ($opt | length))}}
    | if .name == "lr=0.1,opt=adam,seed=1" then .status = "cancelled" | .results.loss = 0 else . end
    | if .name == "lr=0.1,opt=adam,seed=2" then .results.loss = "NaN" else . end' >log
  findings_of
  holds seen '.[0] | .errors == [] and .refused == [] and .injected == 0 and .fitsAPhone
    and (.plots | map(.title) | sort) == ["accuracy against lr", "accuracy against opt", "loss against lr", "loss against opt"]
    and .best[0] == "Best trial: lr=0.01,opt=adam,seed=1, with 0.41. Best mean: opt=adam, lr=0.01, with 0.42 ± 0.01 over 3 trials."
    and (.best[1] | startswith("Best trial: lr=0.1,opt=<b>sgd,seed=3,")) and (.reversed | startswith("Best trial: lr=0.001,opt=<b>sgd,seed=3,"))
    and .tip == "lr=0.01,opt=adam,seed=1\nloss = 0.41" and all(.plots[]; .rings == 1 and .room >= 8)
    and (.plots[] | select(.title == "loss against lr") | .labels == ["0", "0.5", "1", "1.5", "0.001", "0.01", "0.1", "lr"] and .dots == 17)'
}

@test "the report's best trial is not one that ran an older script" {
  needs_peer node_modules
  sweep --vary lr=1..3 --vary seed=1 -- --epochs 0
  echo '# edited' >>train
  sweep --vary lr=2,3 --vary seed=1 -- --epochs 0
  findings_of
  holds seen '.[0].best[0] | startswith("Best trial: lr=2,seed=1,")'
}

@test "the report draws the kinds as a graph, with counts and failures" {
  needs_peer node_modules
  cat >tasks <<'END'
{"name":"f1","kind":"fetch"}
{"name":"f2","kind":"fetch"}
{"name":"s1","kind":"sort","deps":["f1"]}
{"name":"s2","kind":"sort","deps":["f2"],"cmd":"false","retries":1}
{"name":"m","kind":"<i>merge","deps":["s1"]}
{"name":"s3","kind":"sort","deps":["m"]}
{"name":"p","kind":"plot","deps":["s2","m","f1"]}
END
  fails 1 "" run-task --graph tasks --log log --on-failure skip true
  findings_of
  holds seen '.[0] | .errors == [] and .injected == 0 and .fitsAPhone and .plots == [] and .arrows == 6 and
    (.kinds | sort_by(.left) | map([.name, .counts, .failed])) == [["fetch", "2 tasks", false], ["sort", "3 tasks, 1 failed", true],
      ["<i>merge", "1 task", false], ["plot", "1 task, 1 not done", false]]'
}

@test "the report's plots of use have round ticks with units, and room at their edges" {
  needs_peer node_modules
  jq -nc 'range(1; 101) | {name: "t\(.)", kind: "k", status: "ok", numerics: {input_bytes: (. * 1234567)}, wall_us: (. * 7e6), mem_bytes: (. * 33333333)}' >log
  findings_of
  holds seen '.[0] | .errors == [] and (.plots | map(.labels)) == [
    ["0 GiB", "1 GiB", "2 GiB", "3 GiB", "0 MiB", "50 MiB", "100 MiB", "input_bytes"],
    ["0 min", "5 min", "10 min", "0 MiB", "50 MiB", "100 MiB", "input_bytes"]] and all(.plots[]; .room >= 5)'
}

@test "the report of 100,000 trials opens" {
  needs_peer node_modules
  jq -nc 'range(100000) | {name: "t\(.)", kind: "k", status: "ok", numerics: {a: (. % 100), b: (. / 100 | floor % 100), seed: (. / 10000 | floor)},
    results: {loss: (. + 1)}}' >log
  findings_of
  holds seen '.[0] | .errors == [] and (.best[0] | startswith("Best trial: t0,"))'
}
