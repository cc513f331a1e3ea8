#!/usr/bin/env bats
# Every program, where the system gives it too little.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

# These tests run every program many times, so scripts/test starts this suite early.
# bats file_tags=long

setup() {
  isolate
  make-input dag 20000 50000 >pairs
  make-input records 3000 >records
  pack --lines pairs >buffers
  echo a b | tsort-gb --to tasks >tasks
  printf 'all: ; @true\n' >Makefile
  echo x | pack >one
  profile export --to csv records >table
  filters=("tsort-gb pairs" "tsort-gb --engine graphblas --reduce --to dot pairs" "pack pairs" "pack -z pairs" "unpack buffers"
    "profile "{trace,report,summary,gantt,"export --to csv","export --to slurmise --runtime-unit s"}" records"
    "profile import --from csv table")
  others=("pack-cache put pairs" "pack-cache stats" "run-task --graph tasks true" "run-task --graph tasks --dry-run true"
    "profile fit records" "profile predict --history records --default-mem 1G --default-time 1h tasks" "unpack --help")
  wrappers=("run-task --cpus 1 true" "run-task --map cat" "run-task --make make" "run-task --stage one cat one"
    "unpack --into files one")
}

@test "a full disk is an error" {
  for command in "${filters[@]}" "${others[@]}"; do fails 3 "No space left" sh -c "$command >/dev/full"; done
  fails 3 "No space left" sh -c "run-task --map cat <one >/dev/full"
}

@test "a file system that fills up is an error, and no part of a file passes for the whole" {
  unshare --mount true || skip "mounting needs root"
  mkdir small
  # shellcheck disable=SC2016  # the inner shell's arguments
  in_small() { unshare --mount sh -c 'mount -t tmpfs -o size=64k,mode=700 none small; "$@"; s=$?; find small -type f -size +8; exit $s' sh "$@"; }
  pack pairs >large
  fails 3 "No space left" in_small unpack --into small/files large
  same "$output" ""
  PACK_CACHE_DIR=small/cache PACK_CACHE_SIZE=1G fails 3 "does not fit" in_small pack-cache put pairs
  same "$output" ""
  TMPDIR=small fails 3 "No space left" in_small run-task --map cat <large
  make-input dag 500 1000 | tsort-gb --to tasks >many
  fails 3 "No space left" in_small run-task --graph many --log small/log true
}

@test "a closed pipe ends a filter quietly" {
  mkfifo pipe
  for command in "${filters[@]}"; do
    fails 141 "" sh -c "exec 7<>pipe >pipe 7<&-; exec $command"
    same "$(cat .stderr)" ""
  done
}

@test "a closed pipe ends a run, as SIGPIPE or with a message" {
  mkfifo pipe
  for command in "run-task --graph tasks true" "run-task --map cat <one" "run-task --log - true"; do
    run --separate-stderr sh -c "exec 7<>pipe >pipe 7<&-; exec $command"
    # shellcheck disable=SC2154  # run sets $stderr
    [[ $status == 141 || ($status =~ ^(3|125)$ && $stderr == *"Broken pipe"*) ]] || same "$command: $status $stderr" ""
  done
}

@test "closed standard descriptors are errors where they are needed, and harmless elsewhere" {
  for command in "${filters[@]}" "${others[@]}"; do
    fails 3 "Bad file descriptor" sh -c "$command >&-"
    sh -c "$command <&- 2>&- >out"
    [ -s out ]
  done
  run-task --log log sh -c '! [ -e /proc/self/fd/1 ]' <&- >&- 2>&-
  holds log 'map(.status) == ["ok"]'
}

# survives LIMIT CAUSE COMMAND: it succeeds, or names the cause and exits as its manual says.
survives() {
  local status=0 expected=3
  case $3 in
    *--make*) expected='2|125' ;;         # 2 is make's word for a recipe that failed
    *--graph* | *--map*) expected='1|3' ;; # 1 is a task's failure
    run-task*) expected=125 ;;
  esac
  rm -rf files
  sh -c "ulimit $1; exec $3" <one >out 2>said 3>&- 4>&- || status=$?
  ((status != 0)) || return 0
  [[ $status =~ ^($expected)$ ]] && grep -Eq "^${3%% *}: .*($2)" said && return
  same "$3 under ulimit $1: $status $(cat said)" "$3 under ulimit $1: $expected and $2"
}

@test "a low descriptor limit gives a result or a message" {
  needs_plain_build
  for limit in 5 7 9 12 16; do
    for command in "${filters[@]}" "${others[@]}" "${wrappers[@]}"; do survives "-n $limit" "Too many open files" "$command"; done
  done
}

@test "a memory cap gives a result or a message" {
  needs_plain_build
  make-input dag 500000 2000000 >pairs
  make-input records 200000 >records
  for command in "${filters[@]}" "${others[@]}" "${wrappers[@]}"; do survives "-d 40000" "out of memory|not enough memory|Cannot allocate memory" "$command"; done
}

@test "a few records can be selected from a log that would not fit in memory" {
  needs_plain_build
  make-input records 600000 >records
  echo '{"name":"wanted","status":"ok","wall_us":1}' >>records
  capped() { (ulimit -d 80000 && taskset -c "$(first_cpu)" profile summary --json "$@" records); }
  fails 3 "out of memory" capped
  holds <(capped --name wanted) '.[0].groups[0].median_us == 1'
}

letters() { head -c "$1" /dev/zero | tr '\0' a; }

@test "every graph format holds a name to 16 MiB" {
  needs_plain_build
  name=$(letters 17000000)
  for form in 'pairs %s b' 'csv %s,b' 'csv "%s\n",b' 'make b: %s' 'dot digraph{%s}' 'json {"%s":[]}' 'tasks {"name":"%s"}' \
    'tasks {"name":"b","deps":["%s"]}' 'dagman JOB %s b' 'wfcommons {"workflow":{"tasks":[{"name":"%s"}]}}'; do
    # shellcheck disable=SC2059  # the form is the format
    printf "${form#* }\n" "$name" >long
    fails 1 "longer than the limit of 16 MiB" sh -c "ulimit -d 1000000; exec tsort-gb --from ${form%% *} long"
  done
}

@test "a task line of 70 MB is read within 1 GB" {
  needs_plain_build
  { printf '{"name":"a","deps":[],"cmd":["echo","' && letters 70000000 && echo '"]}'; } >long
  (ulimit -d 1000000 && tsort-gb --to tasks long | cmp - long)
}

@test "a long JSON text of any shape is read, or refused where it breaks" {
  for item in 0 '""' '[]' '{"":""}' -1.5; do
    { printf '{"name":"a","x":[' && awk -v item="$item," 'BEGIN { for (i = 0; i < 2500000; i++) printf "%s", item }'; } >start
    same "$(echo '0]}' | cat start - | tsort-gb --from tasks)" a
    fails 1 "start:1: broken JSON" tsort-gb --from tasks start
  done
}

@test "an endless line or row is refused at its limit, within 1 GB" {
  needs_plain_build
  for format in sacct nextflow ninja parallel snakemake time csv; do
    fails 1 "limit of 256 MiB" sh -c "ulimit -d 1000000; exec profile import --from $format /dev/zero"
  done
  letters 50000000 | tr a , >wide.csv
  fails 1 "more fields than the limit" sh -c "ulimit -d 1000000; exec tsort-gb wide.csv"
}
