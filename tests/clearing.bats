#!/usr/bin/env bats
# Outputs are cleared before an attempt, and nothing that run-task did not make is lost.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  mkdir project && cd project || return
}

teardown() { [[ -z ${elsewhere:-} ]] || rm -rf "$elsewhere"; }

step() { run-task --log log --name t "$@"; }
# Prints the contents of all that has been set aside under the directory, sorted.
aside() { find "${1:-.}" -path '*/.run-task-aside/*' -type f -exec cat {} + | sort | words; }

@test "a success's output is deleted, a failure's is set aside until the next success, and the user's for good" {
  append() { step --output o -c "echo $1 >>o; $2"; }
  append one true
  append two true
  same "$(cat o)/$(aside)" two/
  run ! append three false
  run ! append four false
  same "$(cat o)/$(aside)" four/three
  append five true
  same "$(cat o)/$(entries)" "five/log o"
  echo mine >>o
  fails 0 "has been set aside as .run-task-aside/" append six true
  append seven true
  same "$(cat o)/$(aside)" "seven/five mine"
  holds log '.[-2].warnings[0] | contains(".run-task-aside/")'
}

@test "an edit to what a failure left, and a result that --touch accepted, are kept for good" {
  run ! step --output o -c 'echo half >o; false'
  echo mended >o
  step --output o -c 'echo 1 >o'
  echo accepted >o
  step --touch --output o -c 'echo 1 >o'
  step --output o -c 'echo 2 >o'
  same "$(aside)" "accepted mended"
}

@test "--touch does not accept what a failure left" {
  run ! step --output o -c 'echo half >o; false'
  fails 0 "failed as it wrote 'o'" step --touch --output o -c 'echo half >o; false'
}

@test "a file added to an output directory is kept, however deep" {
  for addition in 'echo mine >d/e/new' 'mkdir d/e/.run-task-aside && echo mine >d/e/.run-task-aside/old'; do
    step --output d/ -c 'mkdir d/e; touch d/e/made'
    eval "$addition"
  done
  step --output d/ -c 'mkdir d/e; touch d/e/made'
  same "$(aside)/$(ls -A d/e)" "mine mine/made"
}

@test "clearing does not reach through a link" {
  mkdir raw
  echo precious >raw/f
  ln -s raw/f file
  ln -s raw directory
  for _ in 1 2; do
    step --output file --output directory/ --output made -c 'echo 1 >file; ln -s ../raw directory/in; ln -s raw made'
  done
  same "$(ls raw) $(cat raw/f)" "f precious"
  [ ! -L file ] && [ ! -L directory ]
}

@test "a link to an empty scratch directory stays, and what the task wrote there is cleared" {
  mkdir scratch
  ln -s scratch out
  step --output out/ touch out/a
  step --output out/ touch out/b
  same "$(ls scratch) $(readlink out)" "b scratch"
}

@test "an output may not hold the working directory, the log or the task's own input" {
  mkdir -p d/e
  echo precious >d/raw
  for output in . .. "$PWD" / d/..; do fails 125 "holds the working directory" step --output "$output" true; done
  fails 125 "holds the working directory" step --cwd d/e --output .. true
  fails 125 "the log would be deleted" run-task --log d/log --output d true
  fails 125 "the log would be" run-task --log log --stderr log true
  fails 125 "the input 'd/raw' would be cleared" step --input d/raw --output d/ true
  fails 125 "holds its own program 'd/raw'" step --output d/ sh d/raw
  step --keep . true
  same "$(cat d/raw)" precious
}

@test "another task's raw input inside an output directory is put back, and its maker fails" {
  mkdir d
  echo precious >d/raw
  printf '%s\n' '{"name":"a","cmd":"test -e ok; touch d/x","outputs":"d/"}' '{"name":"b","cmd":"true","inputs":["d/x","d/raw"]}' >tasks
  fails 1 "a: exited with status 1" run-task --graph tasks --log log --resume
  same "$(cat d/raw)" precious
  touch ok
  for _ in 1 2; do
    fails 1 "did not make 'd/raw', which another task reads" run-task --graph tasks --log log --resume
    same "$(cat d/raw)" precious
  done
}

@test "what cannot be set aside stops the task" {
  echo mine >o
  touch .run-task-aside
  fails 125 "cannot set aside 'o'" step --output o -c 'echo made >o'
  same "$(cat o)" mine
}

@test "a file on another file system is set aside beside itself" {
  elsewhere=$(mktemp -d -p /dev/shm)
  [[ $(stat -c %d "$elsewhere") != $(stat -c %d .) ]] || skip "needs a second file system"
  echo mine >"$elsewhere/o"
  step --output "$elsewhere/o" -c 'echo made >{outputs}'
  same "$(aside "$elsewhere")/$(ls -A)" mine/log
}

@test "a kept output is never cleared, not even inside a directory that is" {
  train() { step --output d/ --keep d/sub/ckpt -c "echo $1 | tee -a d/sub/ckpt d/sub/log >>d/model; $2"; }
  run ! train 1 false
  train 2 true
  train 3 true
  same "$(cat d/sub/ckpt d/sub/log d/model | words)/$(aside)" "1 2 3 3 3/"
  fails 1 "" step --delete-on-error --keep d/sub/ckpt false
  [ -e d/sub/ckpt ]
}

@test "with no log, only what an earlier attempt of the run wrote is cleared" {
  mkdir d
  echo mine | tee d/mine >untouched
  run-task --retries 1 --output d/ --output o --output untouched -c 'echo $RUN_TASK_ATTEMPT | tee -a o >>d/new; [ $RUN_TASK_ATTEMPT = 2 ]'
  same "$(cat o d/new d/mine untouched | words)" "2 2 mine mine"
}

@test "with no log, a temp file that was there before is not deleted" {
  mkdir work
  echo precious >work/mine
  echo '{"name":"a","cmd":"touch work/x t","temp":["work/","t"]}' >tasks
  run-task --graph tasks >/dev/null
  same "$(aside)/$(ls)" precious/tasks
}

@test "a temp file that has been edited is set aside, and not deleted" {
  printf '%s\n' '{"name":"a","cmd":"echo made >t","temp":"t"}' '{"name":"b","cmd":"echo mine >t","deps":["a"]}' >tasks
  run-task --graph tasks --log log
  same "$(aside)" mine
}

@test "the stdout and stderr of attempts that failed are kept beside the new ones" {
  step --retries 2 --stdout out --stderr err -c 'echo $RUN_TASK_ATTEMPT; echo e$RUN_TASK_ATTEMPT >&2; [ $RUN_TASK_ATTEMPT = 3 ]'
  same "$(cat out.attempt-1 out.attempt-2 out err.attempt-1 err | words)" "1 2 3 e1 e3"
  step --retries 1 --stdout o --output o -c 'echo $RUN_TASK_ATTEMPT; [ $RUN_TASK_ATTEMPT = 2 ]'
  same "$(echo o*)" "o out out.attempt-1 out.attempt-2"
}

@test "a redirection does not empty the user's file, and two tasks may not share one" {
  echo mine >notes
  step --stderr notes true
  same "$(aside)" mine
  fails 1 "'e' is written by both" run-task --vary a=1,2 --stderr e true
  fails 1 "'e' is written by both" run-task --each - --stdout e echo < <(seq 2)
  run-task --vary a=1,2 --stdout /dev/null --stderr /dev/stderr true
}

@test "an output that the shell has opened for run-task is not moved from under it" {
  for _ in 1 2; do step --output o echo made >o; done
  same "$(cat o)" made
}

@test "a directory that is read loses the outputs of dropped tasks, and keeps the user's files" {
  pipeline() {
    { run-task --print-tasks --vary "s=$1" --output 'd/{s}' -c 'echo {s} >{outputs}'
      run-task --print-tasks --name all --input d --stdout all ls d; } | run-task --graph - --log log --resume "${@:2}"
  }
  mkdir d
  touch d/mine
  pipeline a,b
  has "$(pipeline a --dry-run 2>&1)" "all: 'd/b' is no longer one of its inputs"
  [ -e d/b ]
  fails 0 "no task makes 'd/b' any more" pipeline a
  same "$(words <all)/$(aside)" "a mine/b"
}

@test "a pattern inside output directories leaves out those of dropped tasks, also once they are deleted temps" {
  pipeline() {
    { run-task --print-tasks --vary "s=$2" "$1" 'res/{s}/' -c 'echo {s} | tee -a "$RAN" >res/{s}/q'
      run-task --print-tasks --name all --input 'res/*/q' --stdout all cat '{inputs}'; } | run-task --graph - --log log --resume
  }
  export RAN=$BATS_TEST_TMPDIR/ran
  pipeline --output c,a,b
  pipeline --output c,a
  same "$(words <all)" "c a"
  pipeline --temp c,a
  : >"$RAN"
  fails 0 "3 of 3 tasks done already" pipeline --temp c,a
  same "$(ls res)" b
  pipeline --temp c,a,d
  same "$(words <all)/$(sort "$RAN" | words)" "c a d/a c d"
}

@test "a temp file that is made again with other bytes is read again by all its readers" {
  cat >tasks <<'END'
{"name":"split","cmd":"echo $RUN_TASK_ID >t","temp":"t"}
{"name":"copy","cmd":"cp in mid","inputs":"in","outputs":"mid"}
{"name":"a","cmd":"cp t a","inputs":["t","mid"],"outputs":"a"}
{"name":"b","cmd":"cp t b","inputs":"t","outputs":"b"}
END
  for round in 1 2; do
    echo $round >in
    run-task --graph tasks --log log --resume
    cmp a b
    [ ! -e t ]
  done
  fails 0 "4 of 4 tasks done already" run-task --graph tasks --log log --resume
}

@test "two runs that make one output take turns" {
  mkfifo ../started ../gate
  step --output o -c 'echo 1 >o; echo >../started; cat ../gate; echo 2 >>o' 3>&- &
  first=$!
  cat ../started
  step --output o -c 'echo 3 >>o' 2>../said 3>&- &
  eventually grep -q "waiting for another run-task" ../said
  : >../gate
  wait $first $!
  same "$(cat o)/$(aside)" "3/1 2"
}

@test "ranks that share an output do not clear each other's work" {
  needs_command mpiexec.mpich
  echo old >o
  eventually bash -c '(($(date +%s%N) - $(stat -c %.9Z o | tr -d .) > 50000000))'
  mpiexec.mpich -n 2 sh -c '[ $PMI_RANK = 0 ] || until grep -qs 0 o; do sleep 0.01; done
    run-task --log log --name t --output o -c "echo $PMI_RANK >>o"'
  same "$(words <o)/$(aside)" "0 1/old"
}

@test "one command makes its temp file again when that is missing" {
  step --resume --temp t touch t
  rm t
  step --resume --temp t touch t
  [ -e t ]
}

@test "the output of a task that consumed the user's file is never deleted" {
  echo precious >a
  step --output a.gz gzip a
  run ! step --output a.gz gzip a
  same "$(zcat .run-task-aside/*/a.gz)" precious
  mkdir inbox
  for batch in first second; do
    echo $batch >inbox/$batch
    run-task --log log --name move --input inbox --output archive/ -c 'mv inbox/* archive'
  done
  same "$(cat .run-task-aside/*/archive/first archive/second | words)" "first second"
}

@test "a result whose named file has gone is kept until the task has made another" {
  echo precious >a
  step --output o -c 'cat a >o'
  rm a
  run ! step --output o -c 'cat a >o'
  same "$(aside)" precious
}

@test "what an earlier release left in an output may be the user's, and is set aside" {
  step --resume --output d/ -c 'echo mine >d/notes'
  jq -c 'del(.dir, .named, .outputs[].stamp)' log >old && mv old log
  fails 0 "up to date" step --resume --output d/ -c 'echo mine >d/notes'
  step --resume --output d/ true
  same "$(aside)" mine
}

@test "a directory or a link that the user has prepared stays" {
  mkdir out scratch
  ln -s scratch/big big
  file=$(mktemp -p .)
  for round in 1 2; do step --output out --output big --stdout "$file" -c "echo $round | tee -a big >>out/x"; done
  same "$(cat out/x scratch/big | words) $(readlink big)" "2 2 scratch/big"
  [ ! -e .run-task-aside ]
}

@test "a temp directory behind the user's link is emptied, and is not missed" {
  mkdir scratch
  ln -s scratch work
  printf '%s\n' '{"name":"a","cmd":"echo 1 >work/x","temp":"work/"}' '{"name":"b","cmd":"cp work/x o","inputs":"work","outputs":"o"}' >tasks
  run-task --graph tasks --log log --resume
  fails 0 "2 of 2 tasks done already" run-task --graph tasks --log log --resume
  same "$(ls scratch)/$(readlink work)" /scratch
  rm o
  run-task --graph tasks --log log --resume
  same "$(cat o)/$(ls scratch)" 1/
}

@test "run-task's own output stays inside a directory that is cleared" {
  mkdir d
  step --output d/ echo made >d/printed
  same "$(cat d/printed)" made
}

@test "commands with no name do not set each other's files aside" {
  for _ in 1 2; do
    for sample in a b; do run-task --log log --stdout $sample.out echo $sample; done
  done
  [ ! -e .run-task-aside ]
}

@test "one command's output may not lie inside another's" {
  step --resume --output d/ touch d/model
  run-task --log log --resume --name plot --output d/plot touch d/plot
  fails 125 "'d/plot', an output of another task, is inside" step --resume --output d/ touch d/model
}

@test "a directory that is read keeps what other graphs and commands on the log have made" {
  run-task --log log --name fetch --output d/ref touch d/ref
  run-task --log log --vary s=a --output 'd/{s}' touch 'd/{s}'
  printf '%s\n' '{"name":"b","cmd":"touch d/b","outputs":"d/b"}' '{"name":"all","cmd":"ls d","inputs":"d","stdout":"all"}' >tasks
  run-task --graph tasks --log log --resume
  same "$(words <all)" "a b ref"
}

@test "--touch does not accept what a killed task left" {
  mkfifo ../started
  options=(--resume --output o -c 'echo half >o; echo $PPID >../started; exec sleep 600')
  run-task --log log --name t "${options[@]}" 3>&- &
  supervisor=$(cat ../started)
  kill -STOP $!
  kill -KILL "$supervisor" $!
  wait $! || true
  fails 0 "failed as it wrote 'o'" step --touch "${options[@]}"
}
