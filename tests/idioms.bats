#!/usr/bin/env bats
# bats file_tags=long
# Runs the idioms of tests/data/idioms.txt beside GNU parallel.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

# Calls its argument with the title and the two commands of each idiom.
each_idiom() {
  local title theirs ours
  while read -r title <&4 && read -r theirs <&4 && read -r ours <&4; do
    "$1" "$title" "$theirs" "$ours"
  done 4< <(grep -v -e '^#' -e '^$' "$data/idioms.txt")
}

# shellcheck disable=SC2016  # they are names
make_files() {
  mkdir -p start/{dir,out} .parallel && touch .parallel/will-cite
  (
    cd start || exit
    printf '%s\n' a b c >items
    printf '%s\n' a.txt 'b c.txt' dir/c.txt >files
    seq 3 >a.txt && seq 4 9 >'b c.txt' && seq 10 12 >dir/c.txt
    printf '%s\n' 'two words' "it's" '$(touch ran)' '*' -n 'a"b' 'back\slash' 'é;x' >awkward
    printf '%s\n' 'echo one | tr a-z A-Z' 'echo two >out/two' 'wc -l <items' >commands
    printf '%s\t%s\n' a 1 'b c' 2 >pairs.tsv
    printf '%s\n' sample,reads a,a.fq b,b.fq >sheet.csv
    seq 400 | sed 's/.*/>read&\nACGT/' >many.fa
  )
}

# run_in DIRECTORY COMMAND
run_in() {
  rm -rf "$1" && cp -r start "$1"
  (cd "$1" && HOME=$BATS_TEST_TMPDIR PARALLEL_SHELL=/bin/bash bash -o pipefail -c "$2" >"../$1.out" 2>"../$1.err" 3>&-) ||
    { cat "$1.err" >&2 && false; }
}

compare() {
  echo "$1"
  run_in theirs "$2"
  run_in ours "$3"
  cmp theirs.out ours.out
  diff -r theirs ours
  # An idiom that shows nothing would agree with anything.
  [[ -s ours.out || $1 == "no items are no error" ]] || ! diff -rq start ours >/dev/null
  compared=$((compared + 1))
}

@test "each idiom gives the bytes and the files that GNU parallel gives" {
  needs_command parallel
  make_files
  compared=0
  each_idiom compare
  ((compared >= 40))
}

# Ours is clumsier if it needs a further program, or more than three further words: --each - and -c take three.
count_if_no_clumsier() {
  local theirs ours
  read -ra theirs <<<"$2"
  read -ra ours <<<"$3"
  if ((${#ours[@]} <= ${#theirs[@]} + 3)) && [[ ${3//[^|]/} == "${2//[^|]/}" ]]; then
    as_short=$((as_short + 1))
  else
    echo "clumsier: $1"
  fi
}

@test "at least 35 of the idioms are no clumsier than GNU parallel's" {
  as_short=0
  each_idiom count_if_no_clumsier
  ((as_short >= 35))
}
