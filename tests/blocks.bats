#!/usr/bin/env bats
# pack --block, --header and --record-start, beside GNU parallel's --pipe.
# shellcheck disable=SC2016  # the tasks' shells and awk expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  export RUN_TASK_LOG=$PWD/log PARALLEL_HOME=$PWD/parallel-home
}

# blocks TEXT OPTION...: shows each block in brackets, with | for a newline.
blocks() { printf '%b' "$1" | pack "${@:2}" | unpack -0 | sed -z 's/.*/[&]/' | tr -d '\0' | tr '\n' '|'; }
sizes() { unpack --list | cut -f 3 | words; }
repeated() { head -c "$2" /dev/zero | tr '\0' "$1"; }

# like_parallel FILE COMMAND "OUR OPTIONS" "PARALLEL'S OPTIONS"
like_parallel() {
  local ours theirs
  read -ra ours <<<"$3"
  read -ra theirs <<<"$4"
  pack "${ours[@]}" <"$1" | run-task --map sh -c "$2" | unpack >ours
  parallel --will-cite -k --pipe "${theirs[@]}" "$2" <"$1" >theirs
  [ -s theirs ]
  cmp ours theirs
}

@test "a block is as many whole lines as fit, or one line that is longer" {
  same "$(blocks 'a\nb\nc\nd\ne\n' --block 4)" "[a|b|][c|d|][e|]"
  same "$(blocks 'a\nb\nc\nd\ne\n' --block 5)" "[a|b|][c|d|][e|]"
  same "$(blocks 'a\nlong line\nb\nc' --block 4)" "[a|][long line|][b|c]"
  same "$(blocks 'a\nbc' --block 4)" "[a|bc]"
  same "$(blocks 'a\nlong line' --block 4)" "[a|][long line]"
  same "$(blocks '\n\n' --block 1)" "[|][|]"
  same "$(blocks 'a\r\nb\rc\r\n' --block 5)" $'[a\r|][b\rc\r|]'
  pack --block 1M /dev/null >stream
  [ ! -s stream ]
}

@test "--header starts each block, does not count in its size, and is never lost" {
  same "$(blocks 'h\ni\na\nb\nc' --block 4 --header 2)" "[h|i|a|b|][h|i|c]"
  same "$(blocks 'h\ni\n' --block 4 --header 2)" "[h|i|]"
  same "$(blocks 'h\ni' --block 1 --header 5)" "[h|i]"
  same "$(blocks 'a\nb\n' --block 2 --header 0)" "[a|][b|]"
  same "$(pack --block 4 --header 1 /dev/null | unpack --count)" 0
}

@test "--record-start cuts only before a line that starts with the text" {
  same "$(blocks '>a\n1>\n>b\n2\n>c\n3' --block 10 --record-start '>')" "[>a|1>|][>b|2|>c|3]"
  same "$(blocks 'note\nID 1\nIDLE\nID 2\nID' --block 1 --record-start 'ID ')" "[note|][ID 1|IDLE|][ID 2|ID]"
  same "$(blocks 'a\nb\n' --block 1 --record-start .)" "[a|b|]"
  same "$(blocks '#\n>a\n1\n>b\n' --block 1 --record-start '>' --header 1)" "[#|>a|1|][#|>b|]"
}

@test "--record-lines counts from the end of the header" {
  same "$(blocks 'h\n1\n2\n3\n4\n5\n' --block 7 --record-lines 2 --header 1)" "[h|1|2|][h|3|4|5|]"
}

@test "each file is cut by itself, under its own header" {
  printf 'x\n1\n2' >one
  printf 'y\n3\n' >two
  same "$(blocks 'z\n4\n' --block 2 --header 1 one - two)" "[x|1|][x|2][z|4|][y|3|]"
  same "$(blocks 'one\ntwo\n' --block 1K --tag t --files-from -)" "[t|x|1|2][t|y|3|]"
}

@test "any bytes come back as they were, from a file or a pipe, compressed or not" {
  head -c 3000000 /dev/urandom >random
  for rule in --record-lines=1 --record-lines=3 --record-start=A; do
    for size in 1 300 70K 1M 1G; do
      pack --block $size $rule random >stream
      unpack stream | cmp - random
      dd if=random bs=4099 status=none | pack --block $size $rule -z | zstd -d | cmp - stream
    done
  done
}

@test "blocks of every size are cut where a plain program cuts them" {
  awk 'BEGIN { srand(1); dots = "."; while (length(dots) < 1e6) dots = dots dots
    for (i = 0; i < 60000; i++) print (rand() < 0.2 ? ">>" : ">") substr(dots, 1, rand() < 0.001 ? rand() * 1e6 : rand() * 60) }' >text
  expected() {
    awk -v size="$1" -v start="$2" -v lines="$3" '
      function add() { if (block && block + record > size) { print block; block = 0 } block += record; record = 0 }
      (NR - 1) % lines == 0 && substr($0, 1, length(start)) == start { add() }
      { record += length($0) + 1 }
      END { add(); print block }' text | words
  }
  for size in 100 65536 1000000 8388608 9000000; do
    printed=$(pack --block $size text | sizes)
    same "$printed" "$(expected $size "" 1)"
    printed=$(pack --block $size --record-lines 3 text | sizes)
    same "$printed" "$(expected $size "" 3)"
    printed=$(pack --block $size --record-start '>>' text | sizes)
    same "$printed" "$(expected $size ">>" 1)"
  done
  pack --block 9000000 --record-start '>>' text | unpack | cmp - text
}

@test "a long header, a long line and a large block pass in little memory" {
  needs_plain_build
  { repeated h 70M && echo && echo a && repeated b 70M && echo && echo c; } >text
  same "$(run-task pack --block 1M --header 1 text | sizes)" "73400323 146800642 73400323"
  run-task pack --block 100M text | unpack | cmp - text
  holds log 'length == 2 and all(.mem_bytes < 64e6)'
}

@test "a full block is passed on while the input stays open" {
  mkfifo in out
  pack --block 4 <in | unpack >out 3>&- &
  exec 7>in 8<out
  printf 'one\ntwo' >&7
  read -r -u 8 line
  same "$line" one
  exec 7>&-
  same "$(cat <&8)" two
  ends_with 0 $!
}

@test "options that make no sense together are refused" {
  fails 2 "--lines does not go with --block" pack --block 1M --lines
  fails 2 "--chunk does not go with --block" pack --block 1M --chunk 1M
  fails 2 "--null does not go with --block" pack --block 1M -0
  fails 2 "--header goes with --block" pack --header 1
  fails 2 "--header goes with --block" pack --chunk 1M --header 1
  fails 2 "--record-start goes with --block" pack --lines --record-start '>'
  fails 2 "--record-lines does not go with --record-start" pack --block 1M --record-lines 4 --record-start @
  fails 2 "at least one byte" pack --block 0
  fails 2 "--header" pack --block 1M --header -1
  fails 2 "without a newline" pack --block 1M --record-start $'a\nb'
  fails 2 "--record-start" pack --block 1M --record-start ''
}

@test "the pipeline gives the bytes of parallel --pipe" {
  needs_command parallel
  seq 400000 >numbers
  like_parallel numbers 'wc -l' '--block 1M' '--block 1M'
  like_parallel numbers 'sort -r' '--block 300K' '--block 300K'
  like_parallel numbers 'tr -d "\n"' '--block 1M' '--block 1M'
  printf 'a\r\nb\0c\r\nno newline' >odd
  like_parallel odd cat '--block 6' '--block 6'
}

@test "headers and records give the bytes of parallel's --header and --recstart" {
  needs_command parallel
  { echo value && seq 20000; } >table
  like_parallel table 'sed "1{h;d};G"' '--block 20K --header 1' '--block 20K --header 1'
  seq 5000 | awk '{ print ">s" $1; for (i = 0; i <= $1 % 3; i++) print "ACGT" }' >reads.fa
  like_parallel reads.fa 'awk "/^>/ { name = \$0; next } { print name, \$0 }"' \
    '--block 10K --record-start >' '--block 10K --recstart >'
}
