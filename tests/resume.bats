#!/usr/bin/env bats
# A property: after any mix of edits, touches, deletions, new samples and kills, --resume runs exactly the tasks that a
# clean run would make differ, and leaves the same results. The clean run is a plain shell script. SEEDS widens it.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  # step NAME LINES OUTPUT INPUT...: keeps the first lines of its inputs, so that some edits change nothing.
  cat >step <<'END'
name=$1 lines=$2 output=$3
shift 3
echo "$name" >>ran
rm -f "$name.read"
echo half >"$output"
if [ -e "kill-$name" ]; then kill -9 "$(cat driver)"; sleep 600; fi
if [ -e "fail-$name" ]; then exit 1; fi
cat "$@" | head -n "$lines" >"$output"
tail -v -n +1 "$@" >"$name.read"
END
}

# Prints "NAME LINES OUTPUT INPUT..." for each task, in order.
steps() {
  local sample
  echo index 1 ref.idx ref
  for sample in *.in; do
    echo "trim-$sample 2 $sample.trim $sample"
    echo "align-$sample 2 $sample.out ref.idx $sample.trim"
  done
  echo merge 99 all '*.out'
  echo report 3 report all
}

write_tasks() {
  steps | jq -Rc --arg temp "$temp" 'split(" ") | {name: .[0], cmd: ["sh", "../step", .[0], .[1], .[2], "{inputs}"],
    inputs: .[3:], (if .[2] | test($temp) then "temp" else "outputs" end): [.[2]]}' | LC_ALL=C sort >tasks
}

clean_run() {
  rm -rf ../clean
  mkdir ../clean
  cp ref ./*.in ../clean
  steps | sed 's|^|sh ../step |' | (cd ../clean && LC_ALL=C sh)
}

# A task whose inputs or result differ from the clean run's, and the maker of any deleted file that such a one reads.
tasks_that_differ() {
  local name output inputs needed=
  while read -r name _ output inputs; do
    if cmp -s "$name.read" "../clean/$name.read"; then
      if [[ $output =~ $temp ]]; then
        [[ ! -e $output && "$needed " == *" $output "* ]] || continue
      else
        ! cmp -s "$output" "../clean/$output" || continue
      fi
    fi
    echo "$name"
    needed+=" $inputs"
  done < <(steps | tac)
}

# pick WORD...: leaves one in $picked. A subshell would not advance the generator.
pick() {
  local place=$((RANDOM % $# + 1))
  picked=${!place}
}

# The supervisor holds the pipe until it has written its record.
resume() { sh -c 'echo $$ >driver; exec run-task --graph tasks --log log --resume "$@"' sh "$@" 2>&1 | cat; }

interrupted_run() {
  write_tasks
  # shellcheck disable=SC2046  # a word for each name
  pick $(steps | cut -d ' ' -f 1)
  touch "$1-$picked"
  resume -j1 --on-failure "$2" || true
  rm "$1-$picked"
}

disturb() {
  local samples=(*.in) source result
  pick ref "${samples[@]}" && source=$picked
  pick ref.idx all report "${samples[@]/%/.out}" && result=$picked
  pick edit edit append touch delete spoil add remove kill fail
  echo "$picked $source $result"
  case $picked in
    edit) sed -i "$((RANDOM % 2 + 1))s/.*/$((RANDOM % 3))/" "$source" ;;
    append) echo more >>"$source" ;;
    touch) touch -c "$source" "$result" ;;
    delete) rm -f "$result" ;;
    spoil) [[ $result =~ $temp ]] || echo spoilt >"$result" ;;
    add) seq 2 >"s$((RANDOM % 6)).in" ;;
    remove) [[ $source == ref || $source == a.in ]] || rm -f "$source" "$source.out" ;;
    kill) interrupted_run kill stop ;;
    fail) interrupted_run fail skip ;;
  esac
}

# play SEED TEMP: the outputs that match the regular expression TEMP are temp files.
play() {
  local temp=$2 round expected output
  RANDOM=$1
  mkdir "$BATS_TEST_TMPDIR/$1" && cd "$BATS_TEST_TMPDIR/$1" || return
  seq 2 | tee ref a.in >b.in
  for round in {1..8}; do
    echo "seed $1, round $round"
    for _ in $(seq $((RANDOM % 4))); do disturb; done
    write_tasks
    clean_run
    expected=$(tasks_that_differ | sort | words)
    : >ran
    resume -j2
    same "$(sort ran | words)" "$expected"
    for output in $(steps | cut -d ' ' -f 3); do
      if [[ $output =~ $temp ]]; then [ ! -e "$output" ]; else cmp "$output" "../clean/$output"; fi
    done
  done
}

@test "--resume runs exactly what a clean run would make differ" {
  for seed in $(seq "${SEEDS:-4}"); do play "$seed" '^$'; done
}

@test "the same holds with temp files" {
  for seed in $(seq "${SEEDS:-4}"); do play "$((1000 + seed))" 'trim$|idx$|^all$'; done
}
