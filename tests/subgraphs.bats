#!/usr/bin/env bats
# Subgraphs: tasks that are known only once another task has run.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"
# shellcheck source=tests/scatter.bash
source "$BATS_TEST_DIRNAME/scatter.bash"

# maker NAME [OPTION...]: a task whose subgraph is a copy of the file NAME.lines.
maker() { task --name "$1" --input "$1.lines" --subgraph "$1.tasks" "${@:2}" -c "echo $1 >>ran; cat {inputs.1} >$1.tasks"; }
# step NAME [OPTION...]: a task that notes that it has run.
step() { task --name "$1" "${@:2}" -c "echo $1 >>ran"; }
resume() { run-task --graph - --log log --resume "$@"; }
last_outcomes() { jq -rs 'reduce .[] as $r ({}; .[$r.name] = $r.status) | to_entries[] | "\(.key):\(.value)"' log | sort | words; }

@test "a subgraph's tasks join the run, and what depends on its maker gathers their outputs in their order" {
  printf '%s\n' c a b >items
  scatter
  same "$(cat all)" $'C\nA\nB'
  same "$(ran)" "a b c gather split"
  no_edge_violated log
  holds log 'map(select(.name == "up-a")) | .[0] | .origin == "split" and .deps == ["split"]'
  holds log 'map(select(.name == "gather")) | .[0] | (.deps | sort) == ["split", "up-a", "up-b", "up-c"]'
  scatter 2>said
  has "$(cat said)" "5 of 5 tasks done already"
  same "$(ran)" ""
}

@test "when a subgraph changes, only its new and changed tasks run, and its dropped tasks' files are not gathered" {
  printf '%s\n' a b c >items
  scatter
  ran
  printf '%s\n' a d c >items
  scatter
  same "$(cat all)" $'A\nD\nC'
  same "$(ran)" "d gather split"
  echo '# edited' >>up
  scatter 2>said
  has "$(cat said)" "'./up' has changed"
  same "$(ran)" "a c d"
}

@test "a subgraph that finds no work leaves nothing of an earlier one to be gathered" {
  printf '%s\n' a b >items
  scatter
  : >items
  scatter 2>said
  has "$(cat said)" "no task makes 'out/a' any more"
  same "$(cat all)" ""
  ran
  scatter
  same "$(ran)" ""
}

@test "with no log, the files that a pattern matches after an empty subgraph are not taken for raw data" {
  : >items
  scatter_tasks | run-task --graph - 2>said
  same "$(ran)" "gather split"
  printf '%s\n' a b >items
  scatter_tasks | run-task --graph - 2>said
  same "$(ran)" "a b gather split"
  : >items
  scatter_tasks >graph
  run -1 run-task --graph graph
  has "$output" "gather: it follows a subgraph with no tasks, so 'out/a' may be left from an earlier run"
  same "$(ran)" "split"
  same "$(cat out/a)" A
  rm out/*
  run-task --graph graph 2>said
  same "$(cat all)" ""
}

@test "after an empty subgraph, a pattern still matches outputs, and with a log it matches raw data" {
  : >m.lines
  echo raw >a.raw
  {
    maker m
    task --name other --output b.made -c 'echo made >b.made'
    task --name made --dep m --input '*.made' --output made -c 'cat {inputs} >made'
  } >graph
  run-task --graph graph 2>said
  same "$(cat made)" made
  task --name raw --dep m --input '*.raw' --output raw -c 'cat {inputs} >raw' >>graph
  resume <graph
  same "$(cat raw)" raw
}

@test "the files of a dropped maker's subgraph are not gathered, even if its only run was killed" {
  pipeline() {
    {
      for name; do maker "$name"; done
      task --name gather "${@/#/--dep=}" --input 'out/*' --output all -c 'cat {inputs} >all'
    } >graph
    bash -c 'echo $$ >pid; exec run-task --graph graph --log log --resume -j1' </dev/null
  }
  : >a.lines
  pipeline a
  {
    task --name whole --output out/1 -c 'echo whole >out/1'
    task --name half --dep whole --output out/2 -c 'echo half >out/2; kill -KILL $(cat pid) $PPID'
  } >b.lines
  run -137 pipeline a b
  same "$(cat out/*)" $'whole\nhalf'
  echo >>a.lines
  pipeline a
  same "$(cat all)" ""
}

@test "a subgraph runs beside a task that is still at work" {
  mkfifo gate
  task --name inner -c 'echo open >gate' >m.lines
  { task --name slow -c 'cat gate >seen'; maker m; } | timeout 100 run-task --graph - -j2 --log log
  same "$(cat seen)" open
}

@test "the files of several subgraphs are gathered in the order of their makers, whichever was made first" {
  mkfifo gate
  task --name a1 --output out/z -c 'echo a >{outputs}' >a.lines
  task --name b1 --output out/y -c 'echo b >{outputs}; echo open >gate' >b.lines
  { step wait --wrap 'sh -c "cat gate && exec \"$@\"" sh'
    maker a --dep wait
    maker b
    task --name gather --dep a --dep b --input 'out/*' --output all -c 'cat {inputs} >{outputs}'
  } >graph
  resume -j2 <graph
  same "$(words <all)" "a b"
  ran
  resume <graph
  same "$(ran)" ""
}

@test "subgraphs nest, and a dependant of the outer maker waits for the innermost tasks" {
  task --name leaf --output out/leaf -c 'echo leaf >{outputs}' >inner.lines
  maker inner >outer.lines
  { maker outer; task --name gather --dep outer --input 'out/*' --output all cp '{inputs}' all; } >graph
  resume <graph
  same "$(cat all)" leaf
  holds log 'map({(.name): [.origin, .deps]}) | add | .leaf == ["outer", ["inner"]] and .gather == [null, ["outer", "leaf"]]'
  profile summary log >summary
  same "$(awk '/^    [a-z]/ { print $1 }' summary | words)" "outer inner leaf gather"
  profile trace log >trace.json
  holds trace.json '[.. | objects | select(.ph == "s")] | length == 4'
  ran
  resume <graph
  same "$(ran)" ""
}

@test "subgraphs that nest without end are stopped at the stated depth" {
  echo 'run-task --print-tasks --name "m$1" --subgraph "t$1" --stdout "t$1" sh again "$(($1 + 1))"' >again
  sh again 0 >graph
  fails 1 "t99:1: 'm100' would nest subgraphs more than 100 deep" resume <graph
  holds log '.[-1] | .name == "m99" and .status == "failed"'
}

# refused LINE MESSAGE: the second line of a subgraph fails its maker, and its first line does not run.
refused() {
  rm -f log ran
  { step fine; echo "$1"; } >m.lines
  { task --name other --output taken --output dir/ -c 'echo x >taken'; maker m --dep other; step after --dep m; } >graph
  fails 1 "m: m.tasks:2: $2" resume <graph
  same "$(last_outcomes)" "after:skipped m:failed other:ok"
  holds log 'map(select(.name == "m")) | .[-1].error | .type == "subgraph" and (.message | startswith("m.tasks:2"))'
  same "$(ran)" m
}

@test "a subgraph that is invalid fails its maker with the file and the line, and none of it runs" {
  refused 'not JSON' "expected one JSON object"
  refused '{"name":"x"}' "'x' has no \"cmd\""
  refused '{"name":"x","cmd":"true","deps":["none"]}' "'x' depends on 'none', which is no task"
  refused '{"name":"other","cmd":"true"}' "the name 'other' is taken by stdin:1"
  refused '{"name":"x","cmd":"true","deps":["after"]}' "cycle: after -> x -> after"
  refused '{"name":"x","cmd":"true","outputs":"taken"}' "'taken' is an output of both 'other' and 'x'"
  refused '{"name":"x","cmd":"true","outputs":"dir/x"}' "'dir/x', an output of 'x', is inside 'dir'"
  refused '{"name":"x","cmd":"true","outputs":"log"}' "the log would be deleted"
  refused '{"name":"x","cmd":"true","mem":"100000T"}' "the task asks for 98 PiB of memory, but the run has only"
  refused "$(task --table absent.csv true 2>/dev/null)" "tasks are missing here"
}

@test "a maker that has failed for its subgraph runs again, and one bad subgraph does not hold up another" {
  echo '{' >a.lines
  step b1 >b.lines
  { maker a; maker b; } >graph
  fails 1 "2 ok, 1 failed" resume --on-failure skip <graph
  same "$(ran)" "a b b1"
  step a1 >a.lines
  resume <graph
  same "$(ran)" "a a1"
}

@test "a subgraph that is up to date, but no longer fits the graph, fails its maker" {
  task --name inner --output x touch x >m.lines
  maker m | resume
  { maker m; task --name new --output x touch x; } >graph
  fails 1 "m.tasks:1: 'x' is an output of both" resume <graph
}

@test "a task that reads a subgraph's output without depending on its maker is told what to add" {
  task --name inner --output out/x touch out/x >m.lines
  mkdir out && touch out/raw
  { maker m; step reader --input 'out/*'; } >graph
  fails 1 "'reader' needs 'inner', but does not wait for the subgraph that has it; give 'reader' --dep m" resume <graph
}

@test "a task after a subgraph may name a file that only the subgraph makes, and fails if it does not" {
  task --name inner --output x -c 'echo made >x' >m.lines
  { maker m; task --name reader --dep m --input x --output y cp x y; } >graph
  resume <graph
  same "$(cat y)" made
  step inner >m.lines
  fails 1 "reader: its input 'x' is absent, and no task makes it" resume <graph
}

@test "a task that joins after its prerequisite has failed is skipped" {
  step inner --dep bad >m.lines
  { task --name bad false; maker m; step after --dep m; } >graph
  fails 1 "1 ok, 1 failed, 2 skipped" resume -j1 --on-failure skip <graph
  same "$(last_outcomes)" "after:skipped bad:failed inner:skipped m:ok"
}

@test "a failure in a subgraph holds back the maker's dependants, and a resume runs only what is left" {
  { step good; task --name flaky -c 'echo flaky >>ran; [ -e mended ]'; } >m.lines
  { maker m; step after --dep m; } >graph
  fails 1 "flaky: exited with status 1" resume --on-failure skip <graph
  same "$(ran)" "flaky good m"
  touch mended
  resume <graph
  same "$(ran)" "after flaky"
}

@test "a dry run shows a subgraph that is up to date, and says which are unknown" {
  printf '%s\n' a b >items
  scatter --dry-run >shown 2>said
  same "$(cut -f 1 shown | words)" "split gather"
  has "$(cat said)" "split: the tasks of its subgraph 'parts.tasks' are unknown until it has run"
  scatter
  rm out/b
  scatter --dry-run >shown 2>said
  same "$(cut -f 1 shown | words)" "up-b gather"
  has "$(cat shown)" "cat out/a out/b"
  lacks "$(cat said)" unknown
  echo c >>items
  scatter --dry-run >shown 2>said
  same "$(cut -f 1 shown | words)" "split gather"
  has "$(cat said)" unknown
}

@test "--only, --skip and --redo reach the tasks of a subgraph, even before it is known" {
  printf '%s\n' a b c >items
  scatter --only out/b
  same "$(ran)" "b split"
  scatter --skip up-c
  same "$(ran)" a
  scatter --only split
  same "$(ran)" c
  scatter
  same "$(ran)" gather
  scatter --redo split --redo up-a
  same "$(ran)" "a gather split"
  fails 2 "--only: 'up-z' is no task" scatter --only up-z
  echo d >>items
  fails 1 "--only: 'up-z' is no task" scatter --only up-z
}

@test "a maker's temp output stays until the subgraph has read it, and is made again when that is needed" {
  printf '%s\n' a b >items
  parts=--temp scatter
  [[ ! -e parts ]]
  ran
  parts=--temp scatter
  same "$(ran)" ""
  rm out/a
  parts=--temp scatter
  same "$(ran)" "a gather split"
  same "$(words <all)" "A B"
  [[ ! -e parts ]]
}

@test "a maker that writes other tasks when it runs again for a temp file has its subgraph replaced" {
  cat >'split' <<'END'
echo >>count
n=$(wc -l <count)
echo "$n" >part
run-task --print-tasks --name "copy$n" --input part --output "out/$n" cp part "out/$n" >m.tasks
END
  { task --name m --temp part --subgraph m.tasks sh split
    task --name gather --dep m --input 'out/*' --output all -c 'ls {inputs} >all'; } >graph
  resume <graph
  rm out/1
  resume <graph
  same "$(cat all)" out/2
  same "$(jq -r .name log | words)" "m copy1 gather m copy2 gather"
}

@test "a temp file from outside reaches the subgraph that reads it" {
  task --name inner --input unread --input shared --output x -c 'cat {inputs} >x' >m.lines
  { task --name u --temp unread -c 'echo u >>ran; echo 1 >unread'
    task --name s --temp shared -c 'echo s >>ran; echo 2 >shared'
    task --name index --input shared --output index cp shared index
    maker m --input index; } >graph
  resume -j1 <graph
  same "$(words <x)" "1 2"
  same "$(ran)" "m s s u"
  [[ ! -e unread && ! -e shared ]]
}

@test "a subgraph's paths start in its maker's directory" {
  mkdir -p work/sub
  { task --name here --output x -c 'pwd >x'; task --name below --cwd sub --output x -c 'pwd >x'; } >work/m.lines
  maker m --cwd work | resume
  same "$(cat work/x work/sub/x | words)" "$PWD/work $PWD/work/sub"
}

@test "one command and a list can have subgraphs, and --graph's options are their defaults" {
  run-task --subgraph one.tasks -c 'run-task --print-tasks --vary n=1,2 echo {n} >{outputs}' >said
  same "$(sort said | words)" "1 2"
  run-task --vary s=a,b --subgraph '{s}.tasks' --stdout '{s}.tasks' run-task --print-tasks --name 'in-{s}' echo '{s}' >said
  same "$(sort said | words)" "a b"
  echo '{"name":"bare"}' >m.lines
  maker m | run-task --graph - --log log --env WHO=default -c 'echo {} $WHO' >said
  same "$(cat said)" "bare default"
}

@test "--touch accepts a subgraph's results, and --status shows its tasks" {
  printf '%s\n' a b >items
  scatter
  rm log ran
  scatter --touch
  scatter
  same "$(ran)" ""

  rm log
  mkfifo gate
  task --name inner cat gate >m.lines
  { maker m; step after --dep m; } >graph
  resume <graph &
  eventually states_are "after:waiting:deps inner:running m:ok"
  echo >gate
  wait $!
}

@test "a subgraph's task may be the first to want a GPU" {
  needs_no_gpu
  task --name inner --gpus 1 -c 'echo $CUDA_VISIBLE_DEVICES >got' >m.lines
  maker m | CUDA_VISIBLE_DEVICES=3 resume
  same "$(cat got)" 3
}

@test "tsort-gb takes a subgraph for an output, and only run-task runs one" {
  { task --name reader --input m.tasks true; maker m; } >graph
  same "$(tsort-gb graph | words)" "m reader"
  tsort-gb --to tasks graph >sorted
  holds sorted '.[0].subgraph == "m.tasks"'
  task --name m --subgraph m.tasks true >graph
  fails 1 "only run-task can run a subgraph" tsort-gb --to make graph
  fails 1 "cannot be temp" run-task --subgraph t --temp t true
}

@test "a second stage of subgraphs does not follow every task of the first" {
  for n in 1 2 3; do
    task --name "a$n" --input "parts/$n" --output "a/$n" -c "echo a$n >>ran; touch a/$n; echo >a/$n" >>first.lines
    task --name "b$n" --input "parts/$n" --input "a/$n" --output "b/$n" -c "echo b$n >>ran; echo >b/$n" >>second.lines
  done
  { task --name first --output parts/ --subgraph first.tasks -c 'echo | tee parts/{1,2,3}; cp first.lines first.tasks'
    maker second --input first.tasks; } >graph
  resume <graph
  ran
  rm a/2
  resume <graph
  same "$(ran)" "a2 second"
  holds log 'map(select(.name == "b1"))[0].deps | sort == ["a1", "first", "second"]'
}

@test "an item that is added to a temp directory runs no other item's task, then or later" {
  echo a >items
  parts=--temp scatter
  echo b >>items
  ran
  parts=--temp scatter
  same "$(ran)" "b gather split"
  parts=--temp scatter
  same "$(ran)" ""
}

@test "a maker's temp output waits for a task of its subgraph that declares no input" {
  task --name inner --output x cp part x >m.lines
  task --name m --temp part --subgraph m.tasks -c 'echo kept >part; cp m.lines m.tasks' | resume
  same "$(cat x)" kept
  [[ ! -e part ]]
}

@test "--keep-order puts a subgraph's output straight after its maker's" {
  { task --name s1 echo s1; task --name s2 echo s2; } >m.lines
  { task --name m --subgraph m.tasks -c 'echo m; cp m.lines m.tasks'; task --name g --dep m echo g; task --name z echo z; } >graph
  resume --keep-order -j2 <graph >said
  same "$(words <said)" "m s1 s2 g z"
  resume --keep-order -j2 <graph >said
  same "$(cat said)" ""
}

@test "a maker whose script prints its tasks is refused where a placeholder could be either's" {
  printf '%s\n' a b >items
  fails 2 "{} after --print-tasks could be the maker's or its tasks'" \
    task --name m --subgraph t -c 'run-task --print-tasks --each items echo {} >t'
  fails 2 "{outputs} after --print-tasks" task --subgraph t -c 'run-task --print-tasks --output x touch {outputs} >t'
  task --name m --input items --subgraph t -c 'run-task --print-tasks --each {inputs} echo item \{} >{outputs}' | resume -j1 >said
  same "$(words <said)" "item a item b"
}
