#!/usr/bin/env bats
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

sorted() { printf '%b' "$1" | tsort-gb "${@:2}" | words; }

@test "ties fall as in GNU tsort" {
  same "$(sorted 'r a\nr c\nr b\n')" "r b c a"
  same "$(sorted 'x\ny z\nw\n')" "x z y w"
  same "$(sorted 'solo solo')" "solo"
  same "$(sorted '')" ""
}

@test "real workflows sort as in GNU tsort, with each engine" {
  needs_shared public/workflows
  for file in "$shared"/public/workflows/*.pairs; do
    for engine in auto queue graphblas; do tsort-gb --engine $engine "$file" | cmp - <(tsort "$file"); done
  done
}

@test "levels are one to a line, and tasks list each prerequisite once" {
  printf 'a c\nb c\na c\nc d\n' >deps
  same "$(tsort-gb --to levels deps)" $'a\tb\nc\nd'
  same "$(tsort-gb --to tasks deps | sed -n 3p)" '{"name":"c","deps":["a","b"]}'
}

@test "several files merge" {
  echo b c >one
  echo a b >two
  same "$(echo c d | tsort-gb one - two | words)" "a b c d"
}

@test "a cycle prints every node once, names only its own, and exits 1" {
  printf 'in p\np q\nq p\nq out\n' >deps
  fails 1 $'tsort-gb: deps:2: cycle: p -> q -> p\n  deps:2: p -> q\n  deps:3: q -> p' tsort-gb deps
  same "$(words <<<"$output")" "in p q out"
  lacks "$(cat .stderr)" out
  fails 1 cycle tsort-gb --to tasks deps
  same "$output" ""
}

@test "what follows a cycle comes after all of it" {
  printf 'p out\np q\nq r\nr p\n' >deps
  fails 1 cycle tsort-gb deps
  same "$(words <<<"$output")" "p q r out"
}

@test "bad input is refused with its file and line, and nothing is printed" {
  printf 'a b\nc\n' >odd
  fails 1 "odd:2: odd number of names: 'c'" tsort-gb odd
  same "$output" ""
  printf 'a b\nc\0d e\n' >nul
  fails 1 "nul:2: a NUL" tsort-gb nul
  fails 1 ".: is a directory" tsort-gb .
  fails 3 "absent: No such file" tsort-gb absent
  fails 2 "did you mean --threads?" tsort-gb --thraeds 2
}

@test "--stats shows the phases and which engine took the levels" {
  echo a b >deps
  fails 0 "levels by engine: graphblas 2, queue 0" tsort-gb --stats --engine graphblas deps
  same "$output" $'a\nb'
}

@test "GraphBLAS leaves nothing in the home directory" {
  mkdir home
  same "$(HOME=$PWD/home tsort-gb --engine graphblas <<<'a b' 2>&1 | words)" "a b"
  same "$(ls -A home)" ""
}
