#!/usr/bin/env bats
# run-task with GNU make: under its jobserver, and around it.
# shellcheck disable=SC2016  # dollars are make's
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

shares_slots_with() {
  printf '{"name":"%s"}\n' {1..30} >tasks
  write_meet
  printf 'all: one two\none two:\n\t+@run-task --graph tasks --log log sh meet all 5\n' >Makefile
  "$1" -j5 2>said
  same "$(cat said)" ""
  holds log 'length == 60 and ([.[] | [.start_us, 1], [.start_us + .wall_us, -1]] | sort | [foreach .[] as $e (0; . + $e[1])] | max) == 5'
}

# Make says and exits the same under run-task as alone.
unchanged() {
  local alone=0 wrapped=0
  "$@" >alone.out 2>&1 || alone=$?
  run-task --make --log log -- "$@" >wrapped.out 2>&1 || wrapped=$?
  same "$wrapped: $(cat wrapped.out)" "$alone: $(cat alone.out)"
}

records_recipes_of() {
  mkdir sub
  cat >Makefile <<'END'
SHELL := bash
.SHELLFLAGS := -o pipefail -c
HERE := $(shell echo {1..2})
all: first | second
	@echo $(HERE) {} $(notdir $(MAKEFILE_LIST)) "$$RUN_TASK_MAKE_TARGET"
	-false | true
	@$(SHELL) -c 'echo $(SHELL)'
first:
	@$(MAKE) -C sub
second: ; @echo '$@'
END
  printf '.ONESHELL:\nfirst: part\n\t@x=1\n\t@echo $$x\npart:\n\techo -e "a\\tb"\n' >sub/Makefile
  unchanged "$1"
  holds log 'map([.name, .deps, .status]) == [["sub/part", [], "ok"], ["sub/first", ["sub/part"], "ok"], ["first", [], "ok"], ["second", [], "ok"],
      ["all", ["first", "second"], "ok"], ["all", ["first", "second"], "failed"], ["all", ["first", "second"], "ok"]]
    and .[0].parent == .[2].id and (map(.run) | unique | length) == 1'
}

@test "graphs share the slots of this system's make" { shares_slots_with make; }

@test "graphs share the slots of make 4.4, through its fifo" {
  needs_peer tools/bin/make
  shares_slots_with "$peers/tools/bin/make"
}

@test "a jobserver that make has closed is warned of, not read" {
  MAKEFLAGS=' -j4 --jobserver-auth=40,41' fails 0 "put + before the recipe" run-task --graph - --log log true <<<'{"name":"a"}'
}

@test "--make records sub-makes and the Makefile's own shell" { records_recipes_of make; }

@test "--make does the same with make 4.4" {
  needs_peer tools/bin/make
  records_recipes_of "$peers/tools/bin/make"
}

sees_through() {
  touch "raw data" a b "a b"
  cat >Makefile <<'END'
all: raw\ data a b no\ file own ; @echo errors: $(shell grep -c error a)
no\ file: ; @true
own: SHELL := bash
own:
	@[[ -n $$BASH_VERSION ]] && echo "$$0"
	@$(SHELL) $(.SHELLFLAGS) 'echo $(.SHELLFLAGS)'
END
  for flags in -j1 "-j2 --output-sync"; do
    rm -f log
    read -ra flags <<<"$flags"
    same "$(run-task --make --retries 2 --log log -- "$1" "${flags[@]}" 2>&1 | words)" "bash -c errors: 0"
    holds log 'map([.name, .deps, .status]) | sort == [["all", ["raw data", "a", "b", "no file", "own"], "ok"],
      ["no file", [], "ok"], ["own", [], "ok"], ["own", [], "ok"]]'
  done
  printf 'other: SHELL := perl\nother: .SHELLFLAGS := -e\nother: ; @print "ran"\n' >Makefile
  fails 0 "'other' is not recorded" run-task --make --log log "$1"
  same "$output" ran
  printf '.POSIX:\nSHELL = bash\nall: ; -false; echo goes on\n' >Makefile
  unchanged "$1"
}

@test "--make knows a shell function from a recipe, names with spaces, and a target's own shell" { sees_through make; }

@test "--make knows the same with make 4.4" {
  needs_peer tools/bin/make
  sees_through "$peers/tools/bin/make"
}

@test "--make keeps make's own way with simple commands, failures and signals" {
  printf 'a:\n\techo -e x\\\\\\\\ty\nb:\n\texit 3\nc:\n\tulimit -c 0; kill -SEGV $$$$\n%%:\n\t@echo any $@\n' >Makefile
  unchanged make -k a b c other
  has "$(cat wrapped.out)" "Segmentation fault"
  unchanged make -n a
  fails 127 "cannot run 'no-such-make'" run-task --make no-such-make
}

sees_past_gpath() {
  mkdir src
  touch -d 2000-01-01 src/old
  cat >Makefile <<'END'
VPATH = src
GPATH = src
HERE := $(shell echo here)
SHELL := bash
all: old ; @echo $(HERE) $^ {1..2}
old: Makefile ; @echo remaking $@
END
  unchanged "$1"
  holds log 'map(.name) == ["src/old", "all"]'
}

@test "--make records a Makefile that replaces GPATH" { sees_past_gpath make; }

@test "--make records that with make 4.4 too" {
  needs_peer tools/bin/make
  sees_past_gpath "$peers/tools/bin/make"
}

@test "--make warns once, at the end, of a --result that no recipe has matched" {
  printf 'all: a b ; @$(MAKE) -s deep\na b: ; @echo $@\ndeep: ; @echo loss=1\nbad: a ; @exit 3\nidle:\n' >Makefile
  with_results() { run-task --make --log log --result 'loss=loss=(\S+)' --result 'typo=(lsos)' make -s "$@"; }
  fails 0 "--result typo: the pattern '(lsos)' matched no line" with_results -j2
  same "$(wc -l <.stderr)" 1
  fails 2 "--result loss: " with_results bad
  same "$(with_results idle 2>&1)" ""
  fails 127 "cannot run 'no-such-make'" run-task --make --result 'a=(b)' no-such-make
}

@test "with --result, a signal still reaches make once, and run-task ends as make does" {
  mkfifo started
  cat >counter <<'END'
trap 'echo USR1 >>got' USR1
trap 'trap - TERM; kill $$' TERM
echo >started
while :; do :; done
END
  for whom in - ""; do
    rm -f got
    setsid run-task --make --result 'a=(b)' bash counter 3>&- &
    cat started
    eventually has_witness $!
    kill -USR1 -- "$whom$!"
    eventually test -s got
    kill -TERM $!
    ends_with 143 $!
    same "$(words <got)" USR1
  done
}

@test "--make applies resource options to each recipe, but not to one that runs make" {
  printf 'all:\n\t@$(MAKE) -s a b\na:\n\t@cat meeting\nb:\n\t@: >meeting\n' >Makefile
  mkfifo meeting
  CUDA_VISIBLE_DEVICES=0,1 run-task --make --gpus 1 --log - make -j2 >log
  holds log 'map(.gpus) | sort == [null, ["0"], ["1"]]'
}

@test "the example records the Makefiles that CMake makes for this project" {
  # The compiler's memory is checked below, and a hit in ccache would run no compiler.
  CCACHE_DISABLE=1 "$root/examples/trace-own-build" workload >said
  has "$(cat said)" "Built target workload"
  holds build.jsonl 'all(.status == "ok") and any(.name | endswith("workload.cpp.o")) and any(.parent)
    and any(.mem_bytes > 20 * 1048576) and (map(.run) | unique | length) == 1'
  holds build-trace.json '.[0].traceEvents | any(.cat == "task")'
  "$root/examples/dearest-headers" >dearest
  same "$(head -n 1 dearest | cut -f 2)" tests/testbed/workload.cpp
  holds build.jsonl "map(select(.name | endswith(\"workload.cpp.o\")).wall_us) | add == ($(head -n 1 dearest | cut -f 1) * 1e6 | round)"
}
