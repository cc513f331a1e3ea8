#!/usr/bin/env bats
# profile why: which tasks made a file, and whether their files are still as they were.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

step() { run-task --log "${LOG:-log}" --name "$@"; }
task() { run-task --print-tasks --name "$@"; }
# copy NAME FROM TO [OPTION...]
copy() { step "$1" --input "$2" --output "$3" "${@:4}" -c "cat $2 >$3"; }
# Each takes FILE [LOG], and prints nothing unless profile succeeds.
json() { profile why --json "$1" "${2:-log}" >"$BATS_TEST_TMPDIR/.json" && jq -r "$3" "$BATS_TEST_TMPDIR/.json" | words; }
names() { json "$1" "${2:-}" .name; }
commands() { json "$1" "${2:-}" '.cmd | if type == "array" then last else . end'; }
files() { json "$1" "${2:-}" '(.outputs + .left + .inputs + .named)[] | "\(.path):\(.state)"'; }
text() { profile why "$1" "${2:-log}" | sed -E 's/: 20[0-9: -]*, took [^,]*, on [^,]*/: .../'; }

diamond() {
  echo reads >raw
  echo cat >filter
  {
    task trim --input raw --temp trimmed -c 'sh filter <raw >trimmed'
    task left --input trimmed --output l -c 'rev trimmed >l'
    task right --input trimmed --output r -c 'cat trimmed >r'
    task merge --input l --input r --output out/ --stderr errors -c 'cat l r >out/all'
  } | run-task --graph - --log "${LOG:-log}"
}

@test "it shows each task once, nearest first, back to the raw inputs" {
  diamond
  same "$(text out/all)" "out/all is in out/, which was made by merge, and is unchanged.

merge: ...
  \$ cat l r >out/all
  output out/
  left   errors
  input  l, from left
  input  r, from right

left: ...
  \$ rev trimmed >l
  output l
  input  trimmed (missing), from trim

right: ...
  \$ cat trimmed >r
  output r
  input  trimmed (missing), from trim

trim: ...
  \$ sh filter <raw >trimmed
  output trimmed (missing)
  input  raw, raw
  named  filter

4 tasks; 1 file missing."
  profile why out log --json >lines
  holds lines 'map(.name) == ["merge", "left", "right", "trim"] and all(.cmd and .host and .start_us and .wall_us)
    and (.[0].inputs[0] | .path == "l" and .bytes == 6 and .state == "same" and .made_by == ["left"])'
}

@test "a file may be spelled in any way, and asked for from any directory" {
  mkdir project elsewhere
  ln -s project door
  cd project
  diamond
  ln -s l alias
  ln -s out/all inner
  for file in ./l "$PWD/l" out/../l ../door/l alias; do same "$(names "$file")" "left trim"; done
  for file in out out/ out/. out/all inner errors; do same "$(names "$file")" "merge left right trim"; done
  same "$(names trimmed)" trim
  same "$(cd out && names all ../log)" "merge left right trim"
  cd ../elsewhere
  same "$(files ../door/r ../door/log)" "r:same trimmed:missing trimmed:missing raw:same filter:same"
  has "$(text ../project/r ../project/log)" "right: ..., in $(realpath ../project)"
  mv ../project moved
  same "$(names moved/r moved/log)" "right trim"
}

@test "each task's files are seen from its own directory" {
  mkdir a b logs
  echo 1 >a/in
  LOG=logs/log copy first in x --cwd a
  (cd b && LOG=../logs/log copy second ../a/x x)
  same "$(names b/x logs/log)" "second first"
  same "$(cd a && files x ../logs/log)" "x:same in:same"
  fails 1 "no task in the log made 'x'" profile why x logs/log
}

@test "outputs are found through the user's links, and a link that a task made leads to that task" {
  mkdir scratch disk
  ln -s scratch out
  ln -s disk work
  echo 1 >raw
  step fill --output out/ -c 'echo 1 >out/x'
  copy through out/x work/y
  step link --input raw --output alias -- ln -s raw alias
  same "$(names scratch/x)|$(names disk/y)|$(names alias)" "fill|through fill|link"
  fails 1 "'raw' is a raw input" profile why raw log
}

@test "the log may be a directory, compressed, or standard input" {
  LOG=logs/ diamond
  cat logs/*.jsonl >whole
  gzip <whole >whole.gz
  for log in logs logs/ whole.gz <(cat whole); do same "$(names l "$log")" "left trim"; done
  same "$(names l - <whole.gz)" "left trim"
  has "$(profile why l <whole)" "l was made by left"
  # A log directory is read in order of name, which may put a reader before the maker of its input.
  mkdir parts
  jq -c 'select(.name == "left")' whole >parts/1.jsonl
  jq -c 'select(.name == "trim")' whole >parts/2.jsonl
  same "$(names l parts)" "left trim"
}

@test "files are compared by content, as --resume compares them" {
  diamond
  touch raw l
  cp -R out copy && rm -r out && mv copy out
  lacks "$(files out)" changed
  echo READS >raw
  echo '# a comment' >>filter
  echo more >out/extra
  rm r
  same "$(files out | tr ' ' '\n' | grep -v :same | sort -u | words)" \
    "filter:changed out/:changed r:missing raw:changed trimmed:missing"
  has "$(text out)" "out was made by merge, and has changed since."
  has "$(text out)" "4 tasks; 3 files changed, 2 files missing."
}

@test "a directory is compared without the log, the task's own outputs and its kept files" {
  mkdir project && cd project
  echo 1 >raw
  step list --input . --output listing -c 'ls >listing'
  same "$(files listing)" "listing:same .:same"
  step train --output run/ --keep run/checkpoint -c 'echo 1 | tee run/model >run/checkpoint'
  same "$(files run/model)" "run/:same run/checkpoint:same"
}

@test "nothing is written beside the log" {
  head -c 2M /dev/zero >big
  copy copy big out
  rm -r .log.cache
  touch -d '1 hour ago' big
  same "$(files out)" "out:same big:same"
  same "$(find . -name '.log*')" ""
}

@test "the log's order decides which success is the latest" {
  step one --output x -c 'echo 1 >x'
  step two --output x -c 'echo 2 >x'
  jq -c 'if .name == "two" then .start_us = 1 else . end' log >skewed
  same "$(names x skewed)" two
}

@test "an input leads to the success that made the version which was read" {
  step make --output x -c 'echo 1 >x'
  step make --output x -c 'echo 2 >x'
  copy use x y
  step make --output x -c 'echo 3 >x'
  step make --output x -c 'echo  2 >x'
  same "$(commands y)" "cat x >y echo 2 >x"
  echo edited >x
  copy use x y
  same "$(names y)" use
  has "$(text y)" "input  x, edited after make made it"
}

@test "a raw input that a task made only afterwards stays raw" {
  echo 1 >x
  copy use x y
  step make --output x -c 'echo 1 >x'
  same "$(names y)" use
}

@test "an input directory leads to the makers of the outputs that were in it" {
  for name in a b dropped; do step "$name" --output "parts/$name/x" -c "echo $name >parts/$name/x"; done
  rm -r parts/dropped
  step sibling --output parts2/x -c 'echo 1 >parts2/x'
  step gather --input parts --output all -c 'cat parts/*/x >all'
  same "$(names all)" "gather a b"
  has "$(text all)" "input  parts, from a, b"
  has "$(text parts)" "parts holds what 2 tasks made."
  step late --output parts/late -c 'echo 1 >parts/late'
  lacks "$(names all)" late
}

@test "a named file leads to its maker, and one that tasks wrote to its last writer" {
  step build --output tool -c 'echo echo 1 >tool'
  step one --resume -c 'sh tool >>table'
  step two --resume -c 'sh tool >>table'
  same "$(names table)" "two build"
  has "$(text table)" "table was last written by two, after 1 other task."
  has "$(text table)" "named  table (written)"
}

@test "a touched record stands for the attempt that made the same content" {
  echo 1 >raw
  copy first raw x
  step first --touch --input raw --output x -c 'another command'
  step renamed --touch --input raw --output x -c 'a third'
  copy second x y
  same "$(commands y)" "cat x >y cat raw >x"
  echo by hand >x
  step first --touch --input raw --output x -c 'another command'
  has "$(text x)" "x was accepted by --touch for first, and is unchanged."
  same "$(json x log '.touched')" true
}

@test "the ranks of a task are shown as one task" {
  needs_command mpiexec.mpich
  echo 1 >raw
  # shellcheck disable=SC2016  # for the inner shell
  launch() { mpiexec.mpich -n 2 sh -c 'run-task --log log --name t --input raw --output o$PMI_RANK -- cp raw o$PMI_RANK'; }
  launch
  launch
  step gather --input o0 --input o1 --output all -c 'cat o0 o1 >all'
  same "$(json all log '[.name, .ranks, (.outputs | map(.path) | sort[])] | join(":")')" "gather::all t:2:o0:o1"
}

@test "a launch of several ranks has made its output only if every rank succeeded" {
  step t --output o --stdout said -c 'echo 1 >o'
  touch said.1
  # These are the records of a Slurm step, whose first rank has the files.
  ranks() {
    jq -c --arg status "$1" '.requested.ranks = 2 | (.id = "1" | .rank = 1 | .host = "n2" | .status = $status | del(.outputs)),
      (.rank = 0 | .host = "n1")' log
  }
  same "$(ranks ok | json o - '"\(.name) \(.ranks) \(.host)"')" "t 2 n1,n2"
  same "$(ranks ok | names said.1 -)" t
  fails 1 "left by a failed attempt of 't'" profile why o <(ranks failed)
}

@test "a file that no task made is an error that says what the log knows of it" {
  diamond
  touch stray
  fails 1 "'raw' is a raw input: 'trim' read it, and no task in the log made it" profile why raw log
  fails 1 "'filter' is a raw input" profile why filter log --json
  same "$output" ""
  fails 1 "no task in the log made 'stray'" profile why stray log
  fails 1 "no task in the log made 'out/typo', and there is no such file" profile why out/typo log
  mkdir reference && echo 1 >reference/genome
  step index --input reference --output index -- touch index
  fails 1 "'reference/genome' is a raw input: 'index' read it" profile why reference/genome log
  fails 2 "why takes one file and one log" profile why
  fails 2 "why takes one file and one log" profile why l r log
}

@test "what a failed attempt left has no maker until the task succeeds" {
  step t --output x -c 'echo whole >x'
  run -1 step t --output x --output d/ -c 'echo part | tee d/y >x; exit 1'
  fails 1 "'x' was left by a failed attempt of 't'" profile why x log
  fails 1 "'d/y' was left by a failed attempt of 't'" profile why d/y log
  copy use x y
  has "$(text y)" "input  x, left by a failed attempt of t"
  step t --output x -c 'echo again >x'
  same "$(commands x)" "echo again >x"
}

@test "a long list is cut in the text, with what has changed first, and is whole in JSON" {
  touch in{10..39}
  step gather --input 'in*' --output all -- touch all
  echo 1 >in39
  same "$(text all | grep input | sed -n '1p; $p; $=' | words)" "  input  in39 (changed), raw   input  ... and 21 more 10"
  same "$(json all log '.inputs | length')" 30
}

@test "a log of the second release is read, before and after --resume has completed it" {
  export RAN=$BATS_TEST_TMPDIR/ran
  mkdir project && cd project
  cp -R "$data/v2/project/." .
  while read -r time path; do touch -d "@$time" "$path"; done <./times
  trims="trim-note=first,sample=a,batch=1 trim-note=second,sample=b,batch=1"
  same "$(names parts/all)" "gather $trims"
  same "$(cd parts && files all ../log)" \
    "parts/:same a.trim:missing b.trim:missing a.trim:missing a.txt:same b.trim:missing b.txt:same"
  mkdir logs && cp log logs/
  same "$(names parts/all logs/log)" "gather $trims"
  same "$(sed "s|/scratch/project|$PWD|" log | names listing -)" list
  sh pipeline
  holds log 'any(.former_name)'
  same "$(names listing)" "list gather $trims"
  same "$(json listing log '.touched // "ran"')" "ran ran ran ran"
}

@test "a chain of 100,000 tasks is walked with a small stack" {
  awk 'BEGIN {
    file = "[{\"path\":\"f%d\",\"bytes\":1,\"mtime_us\":1,\"hash\":\"0\"}]"
    for (i = 1; i <= 100000; i++)
      printf "{\"name\":\"t%d\",\"dir\":\".\",\"status\":\"ok\",\"inputs\":" file ",\"outputs\":" file "}\n", i, i - 1, i
  }' >log
  ulimit -s 1024
  same "$(profile why f100000 log | tail -n 1)" "100000 tasks; 100001 files missing."
}
