#!/usr/bin/env bats
# --clean, which removes what no task makes any more.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"
# shellcheck source=tests/scatter.bash
source "$BATS_TEST_DIRNAME/scatter.bash"

# samples A,B,... [OPTION...]
samples() { run-task --vary "s=$1" --output 'res/{s}' --stderr 'logs/{s}' --log log --resume "${@:2}" -c 'echo {s} >>ran; echo {s} >{outputs}'; }
files() { find "$@" -type f | sort | words; }

@test "--clean lists and removes the files of dropped tasks, and runs nothing" {
  samples a,b,c
  touch res/mine
  rm ran
  samples a,d --clean --dry-run >listed
  same "$(words <listed)" "logs/b logs/c res/b res/c"
  same "$(files res logs)" "logs/a logs/b logs/c res/a res/b res/c res/mine"
  samples a,d --clean >listed
  same "$(words <listed)" "logs/b logs/c res/b res/c"
  same "$(files res logs)" "logs/a res/a res/mine"
  samples a
  same "$(ran)" ""
}

@test "--clean leaves a file that has changed, and a directory that has gained one" {
  samples a,b
  run-task --name dir --output dir/ --log log touch dir/x
  run-task --name same --output same/ --log log touch same/x
  echo edited >res/b
  touch dir/mine
  samples a --clean >listed 2>said
  same "$(words <listed)" "logs/b same"
  has "$(cat said)" "leaving 'res/b', because it has changed since it was made"
  same "$(files res dir)" "dir/mine dir/x res/a res/b"
}

@test "--clean leaves what the graph reads, names or links to" {
  samples a,b,c,d,e
  { task --name one --input res/a --output one cp res/a one
    task --name two --input 'res/b*' --output two -c 'cat {inputs} res/c >two'
    task --name three --output three ln -s res/d three; } >graph
  run-task --graph graph --log log --resume
  run-task --graph graph --log log --clean 2>said
  has "$(cat said)" "leaving 'res/a', because the graph reads it"
  same "$(files res)" "res/a res/b res/c res/d"
}

@test "--clean leaves the only copy of an input that a task has consumed" {
  echo data >raw
  run-task --name zip --input raw --output raw.gz --log log gzip raw
  samples a --clean 2>said
  has "$(cat said)" "leaving 'raw.gz'"
  [[ -e raw.gz ]]
}

@test "--clean removes all that was set aside" {
  samples a
  echo edited >res/a
  samples a
  [[ -d .run-task-aside ]]
  samples a --clean >listed
  has "$(cat listed)" .run-task-aside/
  [[ ! -e .run-task-aside && -e res/a ]]
}

@test "--clean leaves what another log has set aside" {
  notes() { run-task --log other --output notes -c 'echo made >notes'; }
  notes && echo edit >>notes && notes
  samples a
  samples a --clean
  mkdir below
  (cd below && run-task --vary s=a --output ../x --log log touch ../x && run-task --vary s=a --output ../x --log log --clean touch ../x)
  same "$(cat .run-task-aside/*/notes | words)" "made edit"
}

@test "--clean from another directory removes nothing, and a task's own directory is no other checkout" {
  mkdir project && cd project
  mkdir a b
  in_directories() { run-task --vary "s=$1" --cwd '{s}' --output x "${@:2}" touch x; }
  samples a
  in_directories a,b --name in --log second
  (cd .. && run-task --vary s=a --output 'res/{s}' --log project/log --clean true)
  [[ -e res/a ]]
  same "$(in_directories a --name in --log second --clean)" b/x
}

@test "--clean leaves what a run-task inside a task of the graph has made" {
  task --name sweep run-task --name inner --log log --output made touch made >graph
  run-task --graph graph --log log --resume
  same "$(run-task --graph graph --log log --clean)" ""
  task --name other true >graph
  same "$(run-task --graph graph --log log --clean)" made
}

@test "--clean leaves the graph's own file, and the directories that its tasks use" {
  mkdir project && cd project
  run-task --log log --output work/ --output named/ touch work/x named/x
  run-task --log log --stdout graph run-task --print-tasks --name a --cwd work ls ../named
  same "$(run-task --graph graph --log log --clean)" ""
}

@test "--clean leaves the files of another checkout on the same log" {
  mkdir one two
  (cd one && run-task --vary s=a,b --output '{s}' --log ../log touch '{s}')
  (cd two && run-task --vary s=a --output '{s}' --log ../log --clean touch '{s}')
  same "$(files one)" "one/a one/b"
}

@test "--clean knows the tasks of a subgraph that is up to date, and leaves those of one that is not" {
  printf '%s\n' a b >items
  scatter
  echo a >items
  scatter --clean >listed 2>said
  has "$(cat said)" "leaving 2 files of subgraphs, because that of 'split' is not up to date"
  same "$(cat listed)" ""
  scatter
  scatter --clean >listed
  same "$(cat listed)" out/b
  same "$(files out)" out/a
}

@test "--clean needs a graph and its log, and refuses beside a run" {
  fails 125 "--clean goes with --graph or a list" run-task --clean --log log true
  fails 2 "--clean needs --log" run-task --vary s=a --clean true
  fails 3 "log: No such file" samples a --clean
  fails 2 "--only does not go with --clean" samples a --clean --only s=a
  mkfifo gate
  run-task --vary s=a --log log --resume cat gate &
  eventually states_are s=a:running
  fails 3 "log" samples b --clean
  echo >gate
  wait $!
}

@test "--clean leaves what an unknown subgraph has read" {
  run-task --log log --output index -c 'echo made >index'
  task --name use --input index --output used cp index used >lines
  task --name m --input lines --subgraph m.tasks cp lines m.tasks >graph
  run-task --graph graph --log log --resume
  echo >>lines
  same "$(run-task --graph graph --log log --clean)" ""
}
