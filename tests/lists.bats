#!/usr/bin/env bats
# --each, --vary and --table, and the order and tags of their output.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

gnu_parallel() { HOME=$BATS_TEST_TMPDIR parallel --will-cite "$@"; }

awkward_names() {
  printf '%s\n' plain.txt 'two words.tar.gz' "it's" 'say "hi".x' dir.d/file dir.d/sub/f.c -n --help /abs/path.y .hidden \
    'a/.b' '$(touch pwned)' '`touch pwned`;x' '*' 'back\slash' 'é ü.fq' plain.txt ' edges ' a//b.c trailing/ '{}' '{.}'
}

@test "placeholders are GNU parallel's" {
  needs_command parallel
  awkward_names >items
  words=(printf '<%s>' {} '{.}' '{/}' '{//}' '{/.}' '{#}' 'out/{/.}.bam')
  printed=$(run-task --each items --keep-order "${words[@]}" | tr -d '\n')
  same "$printed" "$(gnu_parallel -kq "${words[@]}" <items)"
  printed=$(run-task --each items --keep-order printf '<%s>\n')
  same "$printed" "$(gnu_parallel -kq printf '<%s>\n' <items)"
  script='printf "<%s>" {} {.}.out; echo'
  printed=$(run-task --each items --keep-order --shell sh "$script")
  same "$printed" "$(gnu_parallel -k "$script" <items)"
  [ ! -e pwned ]
}

@test "a value is never code, wherever a script puts it" {
  awkward_names >items
  for script in 'printf "%s\n" "{}"' "printf '%s\n' '{}'" 'printf "%s\n" "$(printf %s {})"' 'x={}; printf "%s\n" "$x"'; do
    printed=$(run-task --each items --keep-order --shell bash "$script")
    same "$printed" "$(cat items)"
  done
  fails 1 "would be read as code" run-task --each items sh -c 'echo {}'
  fails 1 "would be read as code" run-task --each items --shell sh $'cat <<END\n{}\nEND'
  fails 1 "would be read as code" run-task --each items awk 'BEGIN { x = "{}" }'
  for script in 'sh -c "echo {}"' 'eval echo {}' "sed 's/a/{}/'"; do
    fails 1 "would be read as code" run-task --each items --shell sh "$script"
  done
  fails 1 "would be read as code" run-task --each items --shell 'python3 -c' 'print("{}")'
  [ ! -e pwned ]
}

@test "a value that a shell would read again is refused, however that is spelled" {
  for script in 'bash -lc "echo {}"' 'sh -ec "echo {}"' 'bash -o pipefail -c "echo {}"' 'bash -c {}' \
    'x=$(/bin/sh  -c "echo {}")' $'bash \\\n -c "echo {}"' 'sh -c "touch {}.out"' 'sh -c "$(true; echo {})"' \
    'trap "echo {}" EXIT' 'if true; then eval echo {}; fi' 'eval 2>&1 echo {}' $'# it\'s\neval echo {}' \
    'echo "echo {}" | sh' $'echo echo {} | cat |\n env bash -e >out' '(echo "echo {}") | sh -s a' \
    'for i in 1; do echo "echo {}"; done | sh' 'sh <<<"echo {}"' 'source <(echo "echo {}")'; do
    for item in 'x;touch pwned' 'a b'; do
      fails 1 "would be read as code" run-task --vary "v=$item" --shell bash "${script//\{\}/\{v\}}"
    done
  done
  [ ! -e pwned ]
  same "$(echo plain | run-task --each - --shell bash 'echo "echo {}" | sh')" plain
}

@test "a value that is only data to another shell is let through" {
  echo cat >copy.sh
  for script in "bash -ec 'echo \"\$1\"' _ {}" 'echo {} | sh copy.sh' 'echo {} | sh -c cat' 'echo {} || sh' \
    'echo {}; echo true | sh' 'echo {} | grep -v bash' 'trap true EXIT; echo {}' 'true; echo' 'echo 2>&1'; do
    same "$(echo 'a  b;c' | run-task --each - --shell bash "$script")" 'a  b;c'
  done
  same "$(echo 'a b' | run-task --each - --shell sh 'echo x | sed "s/x/{}/"')" 'a b'
}

@test "an item that goes last is never a command" {
  for script in 'echo hi;' 'echo hi &' 'echo hi |' $'true &&\n' 'true; x=1' 'echo # hi'; do
    fails 1 "write {} where it belongs" run-task --each <(echo true) --shell sh "$script"
  done
}

@test "awk and jq excuse only braces that may be theirs" {
  printf 'sample,reads\na,1\n' >table
  fails 1 "{other} names no column" run-task --table table echo mohawk.txt '{other}'
  fails 1 "{raeds} names no column" run-task --table table --shell sh 'echo {raeds} | awk 1'
  fails 0 "{raeds} names no column" run-task --table table awk 'BEGIN { }' '{raeds}'
  same "$(run-task --table table --shell sh "echo {reads}|awk '{print}'" 2>&1)" 1
  same "$(run-task --table table jq -nc '{other}' 2>&1)" '{"other":null}'
}

@test "options that would be passed over are refused" {
  printf 'a\n1\n' >table
  fails 2 "--table: it can be given only once" run-task --table table --table table true
  same "$(run-task --each table --table table --keep-order echo '{}{a}' | words)" "a1 11"
  fails 125 "--tag goes with --graph or a list" run-task --tag true
  fails 2 "--tag does not go with --map" run-task --tag --map true
}

@test "a suffix is dropped as the shell would, and awk's braces are left alone" {
  same "$(echo d/s_1.fq.gz | run-task --each - echo '{%_1.fq.gz}' '{/%_1.*}' '{%.no}')" "d/s s d/s_1.fq.gz"
  echo 'a b' >file
  same "$(echo file | run-task --each - awk '{print $2}')" b
  same "$(run-task --vary k=1 awk '{print}' file)" 'a b'
  same "$(run-task --log log --name n echo '{.}' '{#}')" '{.} {#}'
}

@test "items end at a newline, CRLF or NUL, and blank lines are none" {
  same "$(printf 'a\r\n\r\nb' | run-task --each - --keep-order printf '<%s>')" "<a><b>"
  same "$(printf 'a\nb\0c\0' | run-task --each - -0 --keep-order printf '<%s>' | words)" "<a b><c>"
  fails 1 "--allow-empty" run-task --each /dev/null true
  run-task --each /dev/null --allow-empty true
}

@test "values multiply as in GNU parallel, and are recorded" {
  needs_command parallel
  same "$(seq 2 | run-task --each - --vary lr=0.1,1e-2 --vary m=x,08..10 --log log --keep-order echo {} '{lr}' '{m}')" \
    "$(gnu_parallel -k echo ::: 1 2 ::: 0.1 1e-2 ::: x 08 09 10)"
  holds log 'map(select(.name == "2,lr=1e-2,m=09")) | .[0] | .numerics == {lr: 0.01} and .categories == {m: "09"}'
}

@test "--resume survives a longer and reordered list" {
  printf '%s\n' a b b | run-task --each - --log log --resume true
  same "$(printf '%s\n' c b a b b | run-task --each - --log log --resume --keep-order --tag true 2>&1)" \
    "run-task: resuming: 3 of 5 tasks done already; to run: 2 new"
  same "$(jq -r .name log | sort | words)" "a b b#2 b#3 c"
  run-task --vary seed=1..2 --log sweep --resume true
  run-task --vary seed=3..1 --log sweep --resume true
  same "$(jq -r .name sweep | sort | words)" "seed=1 seed=2 seed=3"
}

@test "a failure does not stop the rest, and stdout is the tasks'" {
  fails 1 "2: exited with status 1" run-task --each <(seq 3) -j1 --shell sh 'echo {}; [ {} != 2 ]'
  same "$(words <<<"$output")" "1 2 3"
  fails 1 "1 skipped" run-task --vary n=1..3 -j1 --on-failure stop test '{n}' != 2
}

@test "tasks start while the list is being written" {
  mkfifo started
  same "$({ echo first && read -r item <started && echo "after-$item"; } |
    run-task --each - --keep-order --shell sh '[ {} != first ] || echo {} >started; echo {}' | words)" "first after-first"
}

@test "a task whose output is unread at the deadline is not done" {
  mkfifo unread
  exec {reader}<>unread
  for order in --keep-order -j2; do
    fails 1 "stdout is not being read" sh -c "run-task $order --log log --deadline 2s --vary n=1000000 seq {n} >unread"
  done
  exec {reader}<&-
  same "$(outcomes)" "n=1000000:cancelled n=1000000:cancelled"
}

@test "--keep-order holds back whole outputs, and --tag names each line" {
  mkfifo gate
  script='[ {} != 1 ] || cat gate; echo {}a; echo {}b; [ {} != 3 ] || : >gate'
  same "$(seq 3 | run-task --each - -j2 --keep-order --shell sh "$script" | words)" "1a 1b 2a 2b 3a 3b"
  same "$(echo 100000 200000 | tr ' ' '\n' | run-task --each - --keep-order seq | cksum)" "$({ seq 100000 && seq 200000; } | cksum)"
  needs_command parallel
  same "$(seq 3 | run-task --each - --keep-order --tag seq)" "$(seq 3 | gnu_parallel -k --tag seq)"
}

@test "a list's output is not altered, even if it is binary" {
  same "$(seq 3 | run-task --each - -j1 printf %s)" 123
  same "$(seq 50000 50003 | run-task --each - -j4 --shell sh 'seq {} | gzip' | zcat | wc -l)" 200006
}

@test "options that a list cannot honour are mentioned" {
  fails 0 "--delete-on-error is not printed" run-task --print-tasks --delete-on-error true
  fails 1 "'o' is written by both 'a=1' and 'a=2'" run-task --vary a=1,2 --stdout o true
}

@test "a value stands for itself in a pattern" {
  mkdir 'd[1]' && touch 'd[1]/a.fq'
  same "$(echo 'd[1]' | run-task --each - --input '{}/*.fq' echo '{inputs}')" 'd[1]/a.fq'
  echo other >s1.fq
  fails 1 "matches no file" run-task --each <(echo 's[1].fq') --input {} cat '{inputs}'
  {
    run-task --print-tasks --name make --output 's[1].fq' --shell sh 'echo own >{outputs}'
    echo 's[1].fq' | run-task --each - --print-tasks --input {} cat '{inputs}'
  } >tasks
  same "$(run-task --graph tasks --log log)" own
  same "$(echo 's[1].fq' | run-task --each - --input {} cat '{inputs}')" own
}

@test "so does a task's name in a graph's --input" {
  echo '{"name":"s[1]"}' >tasks
  echo other >s1.fq
  fails 1 "matches no file" run-task --graph tasks --log log --input {}.fq cat '{inputs}'
  echo own >'s[1].fq'
  same "$(run-task --graph tasks --log log --input {}.fq cat '{inputs}')" own
  same "$(run-task --graph tasks --log log --input '{}.*' cat '{inputs}')" own
}

@test "a table as a spreadsheet saves it gives the same tasks" {
  tasks_of() { run-task --table "$1" --name '{sample}' --print-tasks echo '{reads}' | jq -c '[.name, .cmd]' | words; }
  printf 'sample,reads\na,"x, y.fq"\né,b.fq\n' >clean
  same "$(tasks_of clean)" '["a",["echo","x, y.fq"]] ["é",["echo","b.fq"]]'
  printf 'sample\treads\na\tx, y.fq\né\tb.fq\n' >tabbed
  printf '\xef\xbb\xbfSample;Reads\r\na;x, y.fq\r\n;\r\né;b.fq\r\n\r\n' >excel
  printf 'Samples of May,,\n,,\nsample,reads,\na,"x, y.fq",\né,b.fq,\n' >titled
  iconv -t UTF-16 tabbed >unicode
  for file in tabbed excel titled unicode; do same "$file: $(tasks_of $file)" "$file: $(tasks_of clean)"; done
}

@test "a bad table or list is refused before anything runs" {
  printf 'sample,reads\na,1\nb,2,3\n' >ragged
  fails 1 "ragged:3: the row has 3 fields, and the header 2" run-task --table ragged touch '{sample}'
  printf 'sample,reads\na,1\n' >table
  fails 1 "{raeds} names no column; there are sample, reads" run-task --table table touch '{sample}' '{raeds}'
  fails 1 "{read 1} names no column" run-task --table table touch '{sample}' '{read 1}'
  fails 1 "{LR} names no key" run-task --vary lr=1 touch a '{LR}'
  fails 2 "-c makes it a script" run-task --vary lr=1 'touch a'
  printf 'sample,dir\na,\n' >gap
  for path in 'work/{dir}' '{dir}/scratch' 'work/{dir}/'; do
    fails 1 "an empty value turns the path" run-task --table gap --dry-run --temp "$path" touch a
  done
  fails 2 "than the limit of 10000000" run-task --vary a=1..100000 --vary b=1..100000 touch a
  fails 2 "is no range of whole numbers" run-task --vary a=0.1..0.5 touch a
  fails 1 "is an output of both" run-task --vary n=1,2 --output a touch a
  fails 1 "out of its directory" run-task --vary n=../a --stdout 'out/{n}' true
  [ ! -e a ]
}

@test "printed tasks make one graph" {
  echo 1 >'a b.fq'
  echo 2 >c.fq
  {
    printf '%s\n' *.fq | run-task --each - --print-tasks --mem 1M --input {} --output '{.}.bam' cp {} '{.}.bam'
    run-task --print-tasks --name merge --input '*.bam' --output all --shell sh 'cat {inputs} >{outputs}'
  } >tasks
  [ ! -e c.bam ]
  run-task --graph tasks --log log --resume
  same "$(words <all)" "1 2"
  holds log '.[2].deps == ["a b.fq", "c.fq"] and .[0].requested.mem_bytes == 1048576'
}

@test "--graph given a plain list recommends --each" {
  fails 1 "--each" run-task --graph <(printf '%s\n' a.fq b.fq) true
}

@test "GPUs that stand idle for want of CPUs are mentioned" {
  export CUDA_VISIBLE_DEVICES=0,1,2,3
  fails 0 "3 of 4 GPUs stand idle" taskset -c "$(first_cpu)" run-task --vary n=1..4 --gpus 1 true
  same "$(run-task --vary n=1..4 --gpus 1 -j4 true 2>&1)" ""
}

@test "--record-lines cuts where parallel --pipe does: only between records" {
  needs_command parallel
  seq 4000 | awk '{ printf "@read%d\nACGT\n+\nIIII\n", $1 }' >reads.fq
  count='NR % 4 == 1 && !/^@/ { exit 1 } END { if (NR % 4) exit 1; print NR / 4 }'
  pack --chunk 10K --record-lines 4 reads.fq | run-task --map awk "$count" | unpack >counts
  (($(wc -l <counts) > 5))
  same "$(jq -s add counts)" "$(gnu_parallel -q --pipe --block 10k -L4 awk "$count" <reads.fq | jq -s add)"
  pack --chunk 7 --record-lines 4 <reads.fq | unpack | cmp - reads.fq
  fails 2 "--chunk" pack --record-lines 4 reads.fq
}
