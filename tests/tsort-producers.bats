#!/usr/bin/env bats
# The graphs of make, Bazel, Terraform, DAGMan and WfCommons, and those that tsort-gb refuses.
# shellcheck disable=SC2016  # dollars are make's
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

# The sorted edges of a graph, as "a>b c>d".
edges() { tsort-gb --to tasks "$@" | jq -r '.name as $name | .deps[] | "\(.)>\($name)"' | LC_ALL=C sort | words; }

write_makefile() {
  cat >Makefile <<'END'
$(info flags: -O2)
$(info Building)
define TEXT
not: a rule
# one
# two
# three
endef
SLASH := $(subst x,\,x)
app: CFLAGS = -g
app: main.o gen.o my\ lib$$.a | out ; cc -o $@ \
 b: c
main.o: absent.h
gen.c: gen.txt ; cp $< $@
my\ lib$$.a out: ; touch "$@"
.c.s: ; true
END
  touch main.c gen.txt
  all='absent.h>main.o gen.c>gen.o gen.o>app gen.txt>gen.c main.c>main.o main.o>app my lib$.a>app out>app'
}

@test "make -npk gives every edge of an unbuilt tree, in each of make's languages" {
  write_makefile
  for catalogue in C /usr/share/locale/*/LC_MESSAGES/make.mo; do
    language=${catalogue#/usr/share/locale/}
    LC_ALL=C.UTF-8 LANGUAGE=${language%%/*} make -npk >database 2>/dev/null || true
    same "$language $(edges database 2>&1)" "$language $all"
    same "$language $(tsort-gb database | wc -l)" "$language 9"
    tail -n +10 database >without-its-banner
    same "$language $(tsort-gb --from make without-its-banner | wc -l)" "$language 9"
  done
}

@test "make 4.4's database is read alike" {
  needs_peer tools/bin/make
  write_makefile
  "$peers/tools/bin/make" -npk >database 2>/dev/null || true
  same "$(edges database 2>&1)" "$all"
}

@test "make: files that it never came to are warned of, in each of make's languages" {
  printf '%s\n' 'all: a.out b.out' 'extra: c.out' '%.out: %.in ; cp $< $@' >Makefile
  touch {a,b,c}.in
  LC_ALL=C make -rRpq >database || true
  fails 0 "edges may be missing: make applied no pattern rule to 2 files" tsort-gb database
  for catalogue in C /usr/share/locale/*/LC_MESSAGES/make.mo; do
    language=${catalogue#/usr/share/locale/}
    LC_ALL=C.UTF-8 LANGUAGE=${language%%/*} make -npk >database
    fails 0 "to 1 file, such as 'c.out'; name as goals" tsort-gb database
    lacks "$output" Makefile
    LC_ALL=C.UTF-8 LANGUAGE=${language%%/*} make -npk all extra >database
    same "$language $(edges database 2>&1)" "$language a.in>a.out a.out>all b.in>b.out b.out>all c.in>c.out c.out>extra"
  done
}

@test "make: each target of a pattern rule follows its prerequisites, in each of make's languages" {
  printf '%s\n' 'app: p.c lex.o ; true' 'lex.o: p.h ; true' '%.c %.h %.log: %.y ; true' >Makefile
  touch p.y
  for catalogue in C /usr/share/locale/*/LC_MESSAGES/make.mo; do
    language=${catalogue#/usr/share/locale/}
    LC_ALL=C.UTF-8 LANGUAGE=${language%%/*} make -npk >database
    same "$language $(edges database 2>&1)" "$language lex.o>app p.c>app p.h>lex.o p.y>p.c p.y>p.h p.y>p.log"
  done
  printf '%s\n' 'p.c: p.h' 'p.h: ; true' '%.c %.h: %.y ; true' >Makefile
  same "$(make -npk | edges 2>&1)" "p.h>p.c p.y>p.c p.y>p.h"
  printf '%s\n' 'a b &: p.y ; true' >Makefile
  same "$(make -npk | edges 2>&1)" "p.y>a p.y>b"
}

@test "make: a database after many recipes is never taken for pairs" {
  for padding in "" odd; do
    { echo 'all: part' && seq -f $'\ttouch file%g' 30000 && echo "part: ; true $padding"; } >Makefile
    for language in C de; do
      LC_ALL=C.UTF-8 LANGUAGE=$language make -npk >database
      fails 1 "too much other text to be recognised; say --from make" tsort-gb <database
      same "$(edges --from make <database)" "part>all"
    done
  done
  same "$(edges <<<$'# GNU\nMake MAKE_VERSION')" "#>GNU Make>MAKE_VERSION"
}

@test "a task with a key called start_us is no record, and keeps the edges of its files" {
  printf '%s\n' '{"name":"b","cmd":"true","start_us":1,"inputs":["x"]}' '{"name":"a","cmd":"true","outputs":["x"]}' >tasks
  same "$(edges tasks)" "a>b"
}

@test "make: a sub-make's names are not mixed with the top one's" {
  mkdir sub
  echo 'all: inner ; $(MAKE) -C sub' >Makefile
  echo 'inner: ; true' >>Makefile
  printf '%s\n' 'inner: all' 'all: ; true' >sub/Makefile
  make -npk >database
  fails 0 "left out the rules of 1 sub-make" edges database
  same "$output" "inner>all"
}

@test "Bazel's arrows point at the dependency, and its merged targets are parted" {
  same "$(edges "$data/graphs/bazel.dot")" "//lib:a.cc>//lib:a //lib:a.h>//lib:a //lib:a>//:one //lib:a>//:two @z//:z>//lib:a"
  same "$(edges --direction forward <<<'digraph mygraph { "//a" -> "//b" }')" "//a>//b"
  same "$(edges <<<'digraph mygraph { a -> b }')" "a>b"
  same "$(edges <<<'digraph mygraph { "<root>" [label="<root> (p@1)"] "<root>" -> "a@2" [ ] "a@2" -> "b@_" }')" \
    "a@2><root> b@_>a@2"
  fails 1 "--nograph:factored" tsort-gb <<<'digraph mygraph { "//a" -> "//b\n...and 9 more items" }'
}

@test "Terraform's arrows point at the dependency, in both its graphs" {
  same "$(tsort-gb "$data/graphs/terraform.dot" | words)" "terraform_data.network module.site.terraform_data.page terraform_data.server"
  same "$(tsort-gb "$data/graphs/terraform-plan.dot" | grep -oE 'network|server|\] root' | words)" "network server ] root"
  printed=$(tsort-gb --to dot "$data/graphs/terraform-plan.dot" | edges)
  same "$printed" "$(edges "$data/graphs/terraform-plan.dot")"
  same "$(edges <<<'digraph G { rankdir=RL; a -> b }')" "a>b"
}

@test "Terraform's graphs are known after Graphviz has rewritten them" {
  needs_command dot
  for file in "$data"/graphs/terraform{,-plan}.dot; do
    for format in canon dot xdot; do
      same "$(dot -T"$format" "$file" | edges)" "$(edges "$file")"
    done
  done
  same "$(edges <<<'digraph G { rankdir=RL; node [shape=rect, fontname="sans-serif", color=red]; a -> b }')" "a>b"
}

@test "an HTML-like label names its node by the text that it shows" {
  tsort-gb >out <<'END'
digraph {
  1 [label=<<B>re</B>build<!-- <x> --><br/>a\n>]
  2 [label=<<table><tr><td>x &lt; y</td>
    <td>caf&eacute;&nbsp;&#x3b1;&#33;</td></tr></table>>]
  3 [label="<b>plain</b>"]
  1 -> 2 -> 3
}
END
  same "$(cat out)" $'rebuild a\\n\nx < y café α!\n<b>plain</b>'
}

@test "DAGMan: nodes of every sort, in any case, with inline descriptions and continued lines" {
  same "$(edges "$data/graphs/jobs.dag" 2>&1)" "a>b a>c b>last c>last nodes>a"
  same "$(tsort-gb "$data/graphs/jobs.dag" | wc -l)" 6
  fails 1 "stdin:2: no JOB is called 'typo'" tsort-gb <<<$'JOB a a.sub\nPARENT a CHILD typo'
  fails 1 "stdin:2: with INCLUDE the graph is partly in other files" tsort-gb <<<$'JOB a a.sub\nINCLUDE more.dag'
  fails 0 "each splice is taken as one node" tsort-gb <<<'SPLICE s s.dag'
  same "$(edges <<<$'job run\nparent child')" "job>run parent>child"
}

@test "DAGMan is known by its declarations alone, and pairs in a .dag are still pairs" {
  for text in 'Job a a.sub DIR d' 'job a a.sub noop' 'Node a text Dir d' 'Subdag External a a.dag' \
    $'Job a text\nRetry a 3' $'Submit-Description text {\n}\nJob a text'; do
    same "$(tsort-gb <<<"$text")" a
  done
  printf '%s\n' 'Job a text Done' 'Tolerance a 2 x' >jobs.dag
  same "$(tsort-gb jobs.dag)" a
  echo 'Include more.dag' >outer.dag
  fails 1 "partly in other files" tsort-gb outer.dag
  printf '%s\n' 'job run' 'parent child' >pairs.dag
  same "$(edges pairs.dag)" "job>run parent>child"
  same "$(edges <<<'job a.c a.c done2')" "a.c>done2 job>a.c"
  echo 'digraph { a -> b }' >drawn.dag
  same "$(edges drawn.dag)" "a>b"
}

@test "WfCommons: old and new schemas, on one line or many, with their runtimes" {
  jq -c . "$data/graphs/wfcommons.json" >one-line
  jq '.workflow = {jobs: [.workflow.specification.tasks[] | {name: .id, parents, runtime: {a: 1, b: 2, c: 30}[.id]}]}' one-line >old
  for file in "$data/graphs/wfcommons.json" one-line old; do
    same "$(edges "$file")" "a>b a>c"
    same "$(tsort-gb --critical-path "$file" 2>/dev/null | words)" "a c"
  done
  fails 1 "no task has the name 'x'" tsort-gb <<<'{"workflow":{"tasks":[{"name":"a","parents":["x"]}]}}'
  same "$(tsort-gb <<<'{"name":"task","workflow":{"mine":1}}')" task
}

@test "graphs that have no reader are refused by name" {
  refused() { fails 1 "this is $1" tsort-gb <<<"$2" && same "$output" ""; }
  refused "a Mermaid chart" $'flowchart TB\n  v0([x]) y'
  refused "a Mermaid chart" $'---\ntitle: DAG\n---\n%% note\ngraph LR;\n  a-->b'
  refused "a Mermaid chart" $'```mermaid\ngraph TD\n```'
  refused "a Mermaid chart" $'Building DAG of jobs...\nflowchart TB\n\tid0[all]'
  refused "a Mermaid chart" $'some text\ngraph LR\n a --> b\n b --> c'
  refused "a Mermaid chart" $'%%{\n  init: {"theme": "dark"}\n}%%\nflowchart LR\n a b'
  refused "a Mermaid chart" $'erDiagram\n  A ||--o{ B : has'
  refused "a Mermaid chart" $'gitGraph\n  commit\n  branch next'
  refused "a Mermaid chart" $'gitGraph LR:\n  commit\n  commit'
  refused "a Mermaid chart" $'gantt\n  title Plan'
  echo 'graph TD' >chart.mmd
  fails 1 "this is a Mermaid chart" tsort-gb chart.mmd
  same "$(edges <<<$'a b\nflowchart TB\nf(x) g(x)')" "a>b f(x)>g(x) flowchart>TB"
  same "$(edges <<<$'pie\ncake')" "pie>cake"
  same "$(edges <<<'erDiagram gitGraph')" "erDiagram>gitGraph"
  refused GraphML $'<?xml version="1.0"?>\n<graphml> </graphml>'
  refused "a Pegasus DAX" '<adag name="x">'
  refused GML $'graph [\n  node [ id 0 ]\n]'
  refused PlantUML $'@startuml\na --> b\n@enduml'
  same "$(edges <<<'graph TD')" "graph>TD"
  same "$(edges --from pairs <<<'flowchart TD')" "flowchart>TD"
}

@test "gzip: joined members and appended text are read, and damage is refused" {
  { echo a b | gzip && echo b c | zstd -q && echo c d && echo d e | gzip; } >joined
  same "$(tsort-gb joined | words)" "a b c d e"
  printf 'to,from\nb,a\n' | gzip >edges.csv.gz
  same "$(edges edges.csv.gz)" "a>b"
  fails 1 "stdin: the gzip data is cut short" tsort-gb < <(seq 1000 | gzip | head -c -5)
  fails 1 "stdin: damaged gzip data" tsort-gb < <(seq 1000 | gzip | head -c -8 && echo 12345678)
}
