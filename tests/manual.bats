#!/usr/bin/env bats
# The manual, the help and the completions agree with the programs and with each other.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

programs=(tsort-gb pack unpack pack-cache run-task profile)

long_options() { grep -oE -- '(^|[^a-z-])--[a-z][a-z-]*' | grep -oE -- '--.*' | sort -u; }

all_help() {
  "$1" --help
  for subcommand in $("$1" --help | sed -n '/^Subcommands/,/^$/ s/^  \([a-z]*\) .*/\1/p'); do "$1" "$subcommand" --help; done
}

# Runs a transcript's "$ " and "> " lines, and expects the other lines as their output.
replay() {
  awk '/^[$>] / { print substr($0, 3) >"script"; next } { print >"expected" }' "$1"
  touch expected
  printed=$(bash -eo pipefail script 2>&1)
  same "$printed" "$(cat expected)"
}

@test "every page passes mandoc's lint" {
  needs_command mandoc
  # Its remaining notes are of references to pages that are not installed.
  # Each page has its own call, because a full stdout buffer would be flushed in mid-line, among the lines of stderr.
  for page in "$root"/man/*; do
    same "$({ mandoc -T lint "$page" 2>&1 || (($? == 1)); } | sed '/referenced manual not found\|outdated mandoc.db/d')" ""
  done
}

@test "the examples in the pages and the README do what they show" {
  for page in "$root"/man/* "$root/README.md"; do
    mkdir "${page##*/}"
    awk '/^\.Ed|^```$/ { on = 0 } on == 1 { on = /^\$ / ? 2 : 0 } on { print } /^\.Bd -literal|^```console/ { on = 1 }' "$page" |
      sed 's/\\e/\\/g' >"${page##*/}/transcript"
    (cd "${page##*/}" && [ -s transcript ] && replay transcript)
  done
}

@test "the help, the page and each shell's completions have the same options" {
  for program in "${programs[@]}"; do
    all_help "$program" | grep -E '^  -' | cut -c 1-26 | long_options >help
    grep -E '^\.It Fl' "$root/man/$program.1" | grep -oE 'Fl -[a-z-]+' | sed 's/Fl /-/' | sort -u | diff help -
    "$program" --completions bash | long_options | diff help -
    "$program" --completions zsh | grep -oE "^  '\*--[a-z-]+" | long_options | diff help -
    "$program" --completions fish | grep -oE ' -l [a-z-]+' | sed 's/ -l /--/' | sort -u | diff help -
  done
}

@test "each shell takes its completions" {
  needs_command zsh fish
  # shellcheck disable=SC2016  # for the inner shell
  same "$(bash -c 'source <(profile --completions bash); COMP_WORDS=(profile import --from s) COMP_CWORD=3; _profile profile s --from; echo "${COMPREPLY[*]}"')" \
    "sacct slurmise scaler snakemake"
  has "$(fish -c 'profile --completions fish | source; complete -C "profile predict --ri"')" --risk
  for program in "${programs[@]}"; do "$program" --completions zsh | zsh -n; done
}

@test "the help opens with an example, and has one row for each option" {
  for program in "${programs[@]}"; do
    same "$("$program" --help | head -c 8)" "Example:"
    all_help "$program" >help
    (($("$program" --help | wc -l) <= 100 && $(wc -L <help) <= 80))
    run -1 grep -E '^  (-., )?--[a-z-]+, -' help
  done
}

@test "a mistyped option or subcommand gets the nearest right one" {
  fails 2 "did you mean --lines?" pack --line
  fails 2 "did you mean 'summary'?" profile sumary
  fails 2 "did you mean --history?" profile predict --histroy x
}

@test "options and operands keep their odd forms" {
  printed=$(profile --help summary)
  same "$printed" "$(profile summary --help)"
  has "$(profile --version summary)" taskutils
  fails 2 "--log needs a value" run-task --map --log
  fails 2 "--decode needs a value" unpack --decode tag
  fails 2 "--list takes no value" unpack --list=1
  # shellcheck disable=SC2016  # for the inner shell
  same "$(run-task --log log --name '[a,b]' --gpu-list= --env 'A={}' --env B= sh -c 'echo "$RUN_TASK_NAME|$A|$B|$0"' ++)" "[a,b]|{}||++"
  same "$(run-task --log log --gpu-list= echo --gpu-list= --log=)" "--gpu-list= --log="
  same "$(run-task --log log --gpu-list= -- echo --gpu-list=)" "--gpu-list="
  run-task --log named --gpu-list= --name --gpu-list= true
  same "$(jq -r .name named)" "--gpu-list="
}

@test "an installed tree still works after it has been moved" {
  cmake --install "$build" --prefix first >/dev/null
  mv first moved
  printf 'all: ; @echo made\n' >Makefile
  same "$(PATH=$PWD/moved/bin:$(dirname "$(command -v make)"):/usr/bin:/bin && echo a a | tsort-gb --to tasks | run-task --graph - --log log run-task --make --log log make)" made
  same "$(find moved/share -type f -size +0 | wc -l)" $((6 * 3 + 18 + 1 + 2))
}

@test "no program takes its libraries from the working directory" {
  touch libstdc++.so.6
  for program in "$build"/bin/*; do has "$("$program" --version)" "${program##*/}"; done
}
