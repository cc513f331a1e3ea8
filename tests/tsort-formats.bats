#!/usr/bin/env bats
# What tsort-gb reads and writes.
# shellcheck disable=SC2016  # dollars are make's, and parts of names
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

# edges TEXT OPTION...: the graph's edges, as "a b,c d".
edges() { printf '%b' "$1" | tsort-gb --to pairs "${@:2}" | paste -sd ,; }

@test "CMake's graph is in build order, without its legend" {
  same "$(tsort-gb --to levels --order name "$data/graphs/cmake.dot")" $'base\ndisk\tnet\napp'
}

@test "ninja's graph has files for nodes, and its rules do not merge" {
  tsort-gb "$data/graphs/ninja.dot" >order
  same "$(tail -n 1 order) $(wc -l <order)" "app 17"
  same "$(tsort-gb --ancestors libbase.a "$data/graphs/ninja.dot" | words)" \
    "../src/base.c CMakeFiles/base.dir cmake_object_order_depends_target_base CMakeFiles/base.dir/src/base.c.o libbase.a"
}

@test "what the real cmake, ninja and compiler write today sorts with no flags" {
  echo 'int f() { return 0; }' >'li b.cpp'
  printf '#include "a b#$.h"\nint main() { return f(); }\n' >main.cpp
  echo 'int f();' >'a b#$.h'
  printf '%s\n' 'cmake_minimum_required(VERSION 3.16)' 'project(p CXX)' 'add_library(low "li b.cpp")' \
    'add_executable(app main.cpp)' 'target_link_libraries(app low)' >CMakeLists.txt
  cmake -G Ninja -B b --graphviz=g.dot >/dev/null
  same "$(tsort-gb g.dot | words)" "low app"
  same "$(tsort-gb g.dot.app | words)" "low app"
  same "$(ninja -C b -t graph app | tsort-gb | grep -xE 'liblow.a|app' | words)" "liblow.a app"
  "${CXX:-c++}" -MMD -MP -c main.cpp
  same "$(tsort-gb main.d)" $'a b#$.h\nmain.cpp\nmain.o'
}

@test "Snakemake's graph keeps jobs with one label apart, and stray text is skipped with a warning" {
  fails 0 "snakemake.dot:1: skipped 1 line before the graph" tsort-gb --to levels "$data/graphs/snakemake.dot"
  same "$output" $'map sample: A\tmap sample: B\nsort#1\tsort#3\nall'
  printf 'two words\ndigraph{0->1}\n' >stray
  fails 0 "skipped 1 line" tsort-gb stray
  same "$output" $'0\n1'
  { seq 100000 && echo 'digraph{0->1} x'; } >late
  fails 1 "late:100001: a DOT graph starts here" tsort-gb late
}

@test "DOT: chains, subgraphs, lists, ports, quoting and comments" {
  same "$(edges 'strict DiGraph "g" { a -> b -> c [x=1; y="]"][z=2] }')" "a b,b c"
  same "$(edges 'digraph { {a b} -> subgraph s {c; d -> e} }')" "d e,a c,a d,a e,b c,b d,b e"
  same "$(edges 'digraph { subgraph s {a} subgraph s {b} -> c, d }')" "a c,a d,b c,b d"
  same "$(edges '/* x */ # y\ndigraph { rankdir=LR; a:p:n -> "b" + "c":w // z -> q\n "x\\"\\\ny" -> <<i>h</i>> -> -1.5 }')" \
    'a bc,x"y <i>h</i>,<i>h</i> -1.5'
  same "$(edges 'digraph { a -> b } digraph { b -> c }')" "a b,b c"
}

@test "DOT: flags settle direction and names" {
  same "$(edges 'digraph { a [label=A]; a -> b }' --direction backward)" "b a"
  same "$(edges 'digraph { a [label=A]; a -> b }' --dot-names label)" "A b"
  same "$(edges 'digraph { 0 [label=A]; 0 -> 1 }' --dot-names id)" "0 1"
  fails 1 "stdin:1: an undirected graph" tsort-gb <<<'graph { a -- b }'
  same "$(edges 'graph { a -- b }' --direction forward)" "a b"
}

@test "DOT: faults are refused by line" {
  fails 1 "stdin:2: expected a name, found '}'" tsort-gb <<<$'digraph {\na -> }'
  fails 1 "stdin:2: a string is not closed" tsort-gb <<<$'digraph {\n"a\n}'
  fails 1 "needs quotes" tsort-gb <<<'digraph { 2nd -> b }'
  fails 1 "the end of the file" tsort-gb <<<'digraph { a'
  fails 1 "cycle: a -> a" tsort-gb <<<'digraph { a -> a }'
}

@test "nesting beyond the limit is refused, not followed" {
  { echo 'digraph {' && head -c 1000000 /dev/zero | tr '\0' '{'; } >deep.dot
  fails 1 "limit of 100" tsort-gb deep.dot
  { echo '{"a":' && head -c 1000000 /dev/zero | tr '\0' '[' && head -c 1000000 /dev/zero | tr '\0' ']' && echo '}'; } >deep.json
  fails 1 "deep.json:2: broken JSON: nested deeper than the limit of 100" tsort-gb deep.json
}

@test "words that only resemble DOT or JSON are still pairs" {
  same "$(edges 'digraph x')" "digraph x"
  same "$(edges '{a b')" "{a b"
}

@test "a depfile's quoting is undone" {
  same "$(tsort-gb "$data/graphs/app.d")" $'src/../inc dir/a b.h\nsrc/app.c\nsrc/cost$.h\nsrc/n#1.h\napp.o'
}

@test "make: recipes, variables and special targets are no nodes" {
  same "$(edges 'X := a:b\n.PHONY: all\nall x:: b \\\n c | d ; echo e: f\n\techo g: h\ndefine Y\ni: j\nendef\nb: V = 1 # k: l\n' --from make)" \
    "b all,c all,d all,b x,c x,d x"
}

@test "make: what needs evaluating is refused, and make's database supplies it" {
  printf 'PARTS = a b\napp: $(PARTS)\n\ttouch $@\na b:\n\ttouch $@\n' >Makefile
  fails 1 "Makefile:2: the rule uses a variable" tsort-gb Makefile
  LC_ALL=C make -rRpq >database || true
  same "$(tsort-gb --from make database | words)" "a b app"
}

@test "a JSON map lists each node's prerequisites" {
  same "$(edges '{"c": ["a", "b"],\n "name": [1], "lone": null}')" "a c,b c,1 name,lone lone"
  fails 1 "stdin:2: the prerequisites of 'b': expected an array" tsort-gb <<<$'{"a": [],\n"b": "a"}'
  fails 1 "stdin:3: a -> b" tsort-gb <<<$'{\n"a": ["b"],\n"b": ["a"]}'
}

@test "tasks keep every key as it was written" {
  printf '%s\n' '{"name":"b","deps":["a"],"n":4e7,"x":{"deps":[1]}}' '{"later":true, "name":"a"}' >t
  same "$(tsort-gb --to tasks t)" '{"later":true, "name":"a","deps":[]}'$'\n''{"name":"b","deps":["a"],"n":4e7,"x":{"deps":[1]}}'
  same "$(echo z a | tsort-gb --to tasks t - | jq -c '[.name, .deps]' | words)" '["z",[]] ["a",["z"]] ["b",["a"]]'
  fails 1 "stdin:1: the prerequisite 'typo' is no task" tsort-gb <<<'{"name":"a","deps":["typo"]}'
  fails 1 "t:1: a task called 'b' has been read already" tsort-gb t t
}

@test "CSV: separators, quotes and headers" {
  same "$(edges 'a,b\n"c,""x""", d \nlone\n' --from csv)" 'a b,c,"x" d,lone lone'
  same "$(edges 'Source;Target;Weight\na,1;b;0,5\n' --from csv)" "a,1 b"
  same "$(edges 'task\tDepends On\nb\ta\n' --from csv)" "a b"
  same "$(edges 'task,after\nb,a\n' --from csv)" "a b"
  same "$(edges 'x,y\na,b\n' --from csv --header --direction backward)" "b a"
  same "$(edges 'from,to\n' --from csv --no-header)" "from to"
  printf 'My edges\n\nfrom,to\na,b\n' >titled.csv
  fails 0 "titled.csv:1: skipped the text above the header" tsort-gb titled.csv
  same "$output" $'a\nb'
  fails 1 "stdin:1: more than two columns" tsort-gb --from csv <<<'a,b,c'
}

@test "pairs that look like another format get a hint" {
  fails 0 "--from csv" tsort-gb <<<$'a,b\nc,d'
  fails 1 "--from make" tsort-gb <<<'a: b c'
}

@test "files as people save them give the clean file's result" {
  printf 'a b\nb c\n' >g.pairs
  printf 'digraph {\na -> b\nb -> c\n}\n' >g.dot
  printf 'b: \\\n a\nc: b\n' >g.d
  printf '{"b": ["a"],\n"c": ["b"]}\n' >g.json
  printf '{"name":"a"}\n{"name":"b","deps":["a"]}\n{"name":"c","deps":["b"]}\n' >g.jsonl
  printf 'from,to\na,b\nb,c\n' >g.csv
  mkdir saved
  for file in g.*; do
    for form in "sed 's/$/\r/'" "{ printf '\xef\xbb\xbf'; cat; }" "iconv -t UTF-16" "{ printf '\xfe\xff'; iconv -t UTF-16BE; }" \
      "{ echo; cat; echo; echo; }" "head -c -1" "zstd -q" gzip "iconv -t UTF-16 | zstd -q"; do
      eval "$form" <"$file" >"saved/$file"
      same "$file, $form: $(tsort-gb "saved/$file" 2>&1 | words)" "$file, $form: a b c"
    done
    LC_ALL=C sed $'s/\\bb\\b/caf\xe9/' "$file" >"saved/$file"
    same "$(tsort-gb "saved/$file" | words)" $'a caf\xe9 c'
  done
}

@test "a name that a format cannot hold is refused before anything is written" {
  refused() {
    fails 1 "cannot be written" tsort-gb --to "$2" <<<"{\"ok\": [], \"$1\": []}"
    same "$output" ""
  }
  refused 'a\nb' names
  refused 'a\tb' levels
  refused 'a b' pairs
  refused "a\\\\" dot
  refused '50%' make
  same "$(tsort-gb -0 <<<'{"a\nb": ["c"]}' | tr '\0' '|')" $'c|a\nb|'
}

@test "make runs the Makefile, with awkward names and each task's command" {
  cat >tasks <<'END'
{"name":"a b#c$d:'e\"","deps":["all"]}
{"name":"all"}
{"name":"last","deps":["a b#c$d:'e\""],"cmd":["sh","-c","printf '%s|' \"$V\" \"$0\"","$x 'y'\nz"],"env":{"V":"$1"},"stdout":"out"}
END
  touch all last
  tsort-gb --to make tasks >Makefile
  same "$(make -j2)" "all"$'\n'"a b#c\$d:'e\""
  same "$(cat out)" "\$1|\$x 'y'"$'\nz|'
  same "$(make all CMD='echo "made $$TASK"')" "made all"
}

@test "Graphviz reads our DOT as we meant it" {
  needs_command gvpr
  tsort-gb --to dot <<<'{"b \"q\"": ["a\\\\", "node"]}' | gvpr 'E { printf("%s>%s\n", tail.name, head.name) }' | sort >seen
  same "$(cat seen)" 'a\\>b "q"'$'\n''node>b "q"'
}
