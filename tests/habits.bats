#!/usr/bin/env bats
# Several lists, batches, and what people type who come from GNU parallel and xargs.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  printf '%s\n' a b >letters
  printf '%s\n' d/1.x d/2.y >paths
}

# Prints the commands that a dry run shows, with a bar between two.
planned() { run-task --dry-run -j1 "$@" | cut -f 2- | paste -sd '|'; }

@test "several --each multiply, and a number stands for each one's item" {
  same "$(planned --each letters --each paths echo '{2/.}' '{1}')" "echo 1 a|echo 2 a|echo 1 b|echo 2 b"
  same "$(planned --each letters --each <(echo z) echo)" "echo a z|echo b z"
  seq 2 | run-task --each - --each letters --log log -j1 -c 'echo {1} {2} >{1}{2}'
  same "$(cat 2b)" "2 b"
  same "$(jq -r .name log | words)" "1,a 1,b 2,a 2,b"
  fails 1 "/dev/null: no tasks" run-task --each letters --each /dev/null echo
  fails 2 "cannot read stdin" run-task --each - --each - echo
  fails 1 "does not say which item" run-task --each letters --each paths echo '{.}'
  fails 1 "does not say which item" run-task --each letters --each paths -c 'echo > o_{}'
  fails 1 "does not say which item" run-task --each letters --each paths --stdout 'out/{}' echo
}

@test "a regular expression's {2} is safe, and a number that names no list is refused" {
  same "$(planned --each letters grep 'x{2}' '{}')" "grep 'x{2}' a|grep 'x{2}' b"
  same "$(planned --each letters grep 'x{2}')" "grep 'x{2}' a|grep 'x{2}' b"
  same "$(planned --vary k=v grep 'x{1}' '{k}')" "grep 'x{1}' v"
  fails 1 "{2} names no list; there is one --each" run-task --each letters echo '{1}' 'x{2}'
  same "$(planned --each letters sed 's/[a-z]{1}/X/')" "sed 's/[a-z]{1}/X/' a|sed 's/[a-z]{1}/X/' b"
  same "$(planned --vary k=v echo '{k}' '{0} {1}')" "echo v '{0} {1}'"
  for word in 'out_{1}.txt' '--out={1}' 'x.{1}' '{1/.}'; do
    fails 1 "does not count beside" run-task --each letters echo '{}' "$word"
    fails 1 "does not count beside" run-task --vary k=v echo '{k}' "$word"
  done
  fails 1 "does not count beside" run-task --table paths --each letters echo '{}' '{1}'
  fails 1 "a batch's items have no numbers" run-task --each letters -n 2 echo '{1}'
  fails 1 "{2} names no list" run-task --each letters echo '{2}'
  fails 1 "a --vary is known by its key" run-task --vary k=v echo '{1}'
  fails 1 "{1} does not count beside {} or a key" run-task --each letters --vary k=v echo '{1}' '{k}'
  fails 1 "{1} does not count beside {} or a key" run-task --each letters -c 'echo {} >{1}.out'
}

@test "--batch gives each task several items, from a file or as they come" {
  seq 5 >five
  same "$(planned --each five -n 2 cp '{}' to)" "cp 1 2 to|cp 3 4 to|cp 5 to"
  same "$(planned --each paths --batch 9 -c 'cat -- in/{/} >all.{#}')" "cat -- in/1.x in/2.y >all.1"
  seq 5 | run-task --each - -n 2 --keep-order --log log echo >out
  same "$(paste -sd '|' out)" "1 2|3 4|5"
  same "$(jq -r .name log | sort | words)" "1+1 3+1 5"
  run-task --each five -n 3 --output 'made/{}' touch '{outputs}'
  same "$(cd made && entries)" "1 2 3 4 5"
  fails 1 "room for only one item of the batch" run-task --each five -n 2 --stdout '{}' true
  fails 2 "goes with one --each" run-task --each five --each five -n 2 true
  fails 2 "goes with --each" run-task --vary a=1 -n 2 true
}

@test "a batch is cut short where its command would be too long" {
  seq -f 'an item with a long name, %0100.0f' 30000 >long
  for form in words script; do
    if [[ $form == words ]]; then command=(printf '%s\n'); else command=(-c '/usr/bin/printf "%s\n" {}'); fi
    run-task --each long -n 1000000 --keep-order --log "$form.log" "${command[@]}" | cmp - long
    (($(wc -l <"$form.log") > 10 && $(wc -l <"$form.log") < 100))
  done
}

@test "a script that is only {} runs each line, and a line of blanks is none" {
  printf '%s\n' 'echo "a  b" | tr a A' '   ' $'\t' 'false; echo hidden' >commands
  fails 1 "1 ok, 1 failed" run-task --each commands -j1 -c '{}'
  same "$output" "A  b"
  same "$(printf ' \0' | run-task --each - -0 printf '<%s>')" "< >"
  fails 2 "-c {} runs each line as a command" run-task --each commands
}

@test "a comma inside brackets belongs to its value" {
  same "$(run-task --vary 'layers=[64,32],(1,2),{"a":1,"b":[2,3]},7' -j1 echo '{layers}' | words)" \
    '[64,32] (1,2) {"a":1,"b":[2,3]} 7'
  same "$(run-task --vary 'mark=(,:-)x,[,y' -j1 echo '{mark}' | words)" '(,:-)x [ y'
}

@test "a variable that was meant to be a key is refused" {
  for script in 'echo $lr' 'train --lr "${lr}" --lr=$lr' 'train lr=$lr optim.lr="$lr"' 'train -v --lr $lr --out o{lr}'; do
    fails 1 'write {lr}' run-task --vary lr=1,2 --stdout 'out/{lr}' -c "$script"
  done
  fails 1 'write {lr}' run-task --vary lr=1,2 sh -c 'echo $lr'
  printf 'sample\na\n' >sheet
  fails 1 'write {sample}' run-task --table sheet -c 'echo $sample'
  same "$(run-task --vary lr=1 --env 'lr={lr}' -c 'echo $lr')" 1
  same "$(run-task --vary lr=1 -c 'lr={lr}; echo $lr')" 1
  same "$(run-task --vary n=1 -c 'for n in x; do echo $n; done')" x
  same "$(run-task --vary n=1 -c '(( n = 3 )); echo $n')" 3
  same "$(run-task --vary i=1 perl -e 'my $i = 3; print $i')" 3
  same "$(lrate=2 run-task --vary lr=1 -c 'echo $lrate')" 2
}

@test "a placeholder that would be left as text is filled in or refused" {
  seq 2 | pack --lines | run-task --map --stderr 'err{#}' --env 'N={#}' -c 'echo {#} {} $N' | unpack >out
  same "$(words <out)" "1 0 1 2 1 2"
  [[ -e err2 ]]
  fails 2 "{.} is filled in only in a list" run-task --map -c 'cat >{.}' </dev/null
  fails 2 "{#} is filled in only in a list" run-task --graph /dev/null touch 'out{#}'
  fails 2 "{2} is filled in only in a list" run-task --map -c 'cat >{2}' </dev/null
  fails 2 "has no placeholders" run-task --map --name 'x{#}' cat </dev/null
  same "$(echo 7 | pack | run-task --map grep -E '^[0-9]{1}$' | unpack)" 7
  fails 1 "there is no {..}" run-task --each letters echo '{..}'
  fails 1 "write {KEY/.}" run-task --vary f=a.x echo '{/.}'
  fails 2 "leave the braces out" run-task --vary 'x={a,b}' echo '{x}'
  fails 1 "the task declares none" run-task --each letters cat '{inputs}'
  fails 2 "--shell runs a script, which is one word" run-task --vary s=1 --shell sh echo '{s}' '>' o
  fails 125 "--shell runs a script" run-task --shell sh echo a
}

@test "a value never runs in bash's arithmetic, however it gets there" {
  for script in '[[ {} -gt 1 ]]' 'let n={}' 'n={}; echo $((n + 1))' 'declare -i n={}' '[ -v {} ]' 'read {} <<<x'; do
    for value in 'a[$(touch ran)]' 'a[`touch ran`]'; do
      fails 1 "would be read as code" run-task --each <(echo "$value") -c "$script"
    done
  done
  for script in 'a[{}]=1' 'n={}; let "a[$n]"' 'n={}; unset "a[$n]"' 'x=([{}]=1)' 'declare -a x="({})"' 'compgen -W {}'; do
    fails 1 "would be read as code" run-task --each <(echo '$(touch ran)') -c "$script"
  done
  fails 1 "would be read as code" run-task --each <(echo '($(touch ran))') -c 'declare -a x={}'
  fails 1 "would be read as code" run-task --each <(echo 'a[$') --each <(echo '(touch ran)]') -c 'let n={1}{2}'
  fails 1 "would be read as code" run-task --each <(echo 'a[$,(touch ran)]') -c 'n={}; echo $((${n//,/}))'
  fails 1 "would be read as code" run-task --each <(echo '(<(touch ran))') -c 'declare -a x={}'
  fails 1 "would be read as code" run-task --each <(echo 'a[$(touch ran)]') --env 'N={}' -c 'echo $((N + 1))'
  fails 1 "would be read as code" run-task --each <(echo 'a[$(touch ran)]') -c 'let n=RUN_TASK_NAME+{#}'
  same "$(echo '^chr[0-9]+$' | run-task --each - -c 'echo {} {}')" '^chr[0-9]+$ ^chr[0-9]+$'
  touch 'a[$(touch ran)]'
  fails 1 "would be read as code" run-task --vary n=1 --input 'a*' -c 'let n={inputs}'
  [[ ! -e ran ]]
  same "$(printf '%s\n' 'a[1]' 'Foo$Bar[2].class' | run-task --each - -j1 -c 'x[0]={}; echo "${x[0]}"' | words)" 'a[1] Foo$Bar[2].class'
  same "$(echo 'a[$(touch ran)]' | run-task --each - echo)" 'a[$(touch ran)]'
}

@test "the options of GNU parallel and xargs get their spelling here, in one line" {
  while read -r option advice; do
    run --separate-stderr -2 run-task --each letters "$option" x echo
    # shellcheck disable=SC2154  # run sets it
    has "$stderr" "$advice"
    same "$(wc -l <<<"$stderr")" 1
  done <<'END'
--joblog --log FILE
--pipe pack --block 1M | run-task --map
-k --keep-order
-P4 -j N
-I{} {} is the item
-a --each FILE
-N2 -n N
-X -n 100000
--halt --on-failure kill
--colsep --table FILE
--lb --line-buffer
--results --stdout
--sshlogin --slurm
-r --allow-empty
--cleanup no ssh
--trim sed
-j0 no count of tasks
END
}

@test "other habits get their spelling too" {
  fails 125 "| run-task --each - COMMAND" run-task echo ::: a b
  fails 125 "| run-task --each - COMMAND" run-task -j2 jq . /data/parallel/x ::: a b
  fails 125 "run-task --each FILE" run-task echo :::: letters
  touch a.txt b.txt
  fails 2 "printf '%s\\n' *.txt | run-task --each -" run-task --each ./*.txt gzip
  fails 2 "--each takes one file that lists the items" run-task --each '*.none' gzip
  fails 125 "--each - makes a task of each line" run-task gzip '{}' <letters
  fails 125 "--each - makes a task of each line" run-task -j2 gzip <letters
  fails 1 "pack --block 1M or pack --lines" run-task --map wc -l <letters
  same "$(run-task --log log xargs -I '{}' echo '{}' <letters | words)" "a b"
  same "$(run-task --log log -- echo '{}' <letters)" "{}"
}

@test "a map that ignores failures keeps what the command printed" {
  printf 'a\nb\n' | pack --lines >in
  fails 1 "1 ok, 1 failed" sh -c 'run-task --map --on-failure ignore grep -c a <in >out'
  same "$(unpack <out | words)" "1 0"
}

@test "an exported function is called from a script, and a resume needs its command" {
  # shellcheck disable=SC2317  # the task calls it
  greet() { echo "hello $1"; }
  export -f greet
  fails 1 "it is a function of bash, so call it from a -c script" run-task --each - greet <<<you
  same "$(run-task --each - -c 'greet {}' <<<you)" "hello you"
  fails 125 "no command given" run-task --log log --resume
}
