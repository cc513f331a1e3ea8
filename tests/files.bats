#!/usr/bin/env bats
# Declared files: the order that they give, and what --resume makes of them.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  printf '1\n2\n' >a
  cat >tasks <<'END'
{"name":"count","cmd":"wc -c <./b >out/c","inputs":["./b"],"outputs":["out/c"]}
{"name":"first","cmd":"head -n 1 {inputs} >{outputs}","inputs":["a"],"outputs":["b"]}
END
}

# resume OPTION...: prints the names of the tasks that ran.
resume() {
  local before
  touch log
  before=$(wc -l <log)
  run-task --graph tasks --log log --resume -j1 "$@" >/dev/null || echo "status $?"
  tail -n +$((before + 1)) log | jq -r 'select(.start_us).name' | words
}

@test "files order the tasks, in run-task and in tsort-gb, and are recorded" {
  same "$(resume)" "first count"
  same "$(tsort-gb tasks | words)" "first count"
  holds log '.[0] | .numerics.input_bytes == 4 and .cmd == "head -n 1 a >b"
    and (.inputs[0] | .path == "a" and .bytes == 4 and .hash and .mtime_us) and .outputs[0].bytes == 2'
  holds log '.[1].deps == ["first"]'
}

@test "what is logged while the graph is being read counts" {
  echo '{"name":"one","cmd":"echo 1"}' >first
  echo '{"name":"two","cmd":"echo 2"}' >second
  run-task --graph first --log log
  mkfifo slow
  run-task --graph slow --log log --resume >ran &
  exec 5>slow
  run-task --graph second --log log 5>&-
  { echo '{"name":"three","cmd":"echo 3"}' && cat second first; } >&5
  exec 5>&-
  wait $!
  same "$(cat ran)" 3
}

@test "hundreds of tasks are judged side by side" {
  copy_all() { seq 300 | run-task --each - --log log --resume --input 'in{}' --output 'out{}' "$@" cp 'in{}' 'out{}'; }
  for i in {1..300}; do echo old >"in$i" && echo old >"out$i"; done
  copy_all --touch
  for i in {1..300..3}; do echo newer >"in$i"; done
  has "$(copy_all 2>&1)" "200 of 300 tasks done already"
  same "$(cat out* | grep -c newer)" 100
}

@test "content decides what runs again" {
  resume
  same "$(resume)" ""
  touch a b
  same "$(resume)" ""
  printf '1\n3\n' >a
  same "$(resume)" first
  printf '10\n' >a
  same "$(resume)" "first count"
  rm out/c
  same "$(resume)" count
  echo spoilt >b
  same "$(resume)" first
}

@test "a copied tree is up to date" {
  resume
  mkdir copy
  cp -r a b out log tasks copy
  cd copy
  same "$(resume)" ""
}

@test "beyond --hash-limit, size and time decide" {
  resume --hash-limit 3
  holds log '.[0] | .inputs[0].hash == null and .outputs[0].hash != null'
  touch -d 2001-01-01 a
  same "$(resume --hash-limit 3)" first
}

@test "a directory changes with any file under it" {
  mkdir -p d/e
  echo 1 >d/e/f
  echo '{"name":"pack","cmd":"cp -r d/. copy","inputs":"d","outputs":"copy/"}' >tasks
  resume
  touch d/e/f
  same "$(resume)" ""
  for change in 'echo 2 >d/e/f' 'touch d/new' 'mv d/new d/other' 'rm copy/e/f'; do
    eval "$change"
    same "$change: $(resume)" "$change: pack"
  done
}

@test "an input that is edited while its task runs makes it run again" {
  echo '{"name":"t","cmd":"cp a b; [ -e once ] || echo edit >>a; touch once","inputs":["a"],"outputs":["b"]}' >tasks
  resume
  same "$(resume)" t
  same "$(resume)" ""
  cmp a b
}

@test "a dry run says why each task would run, and a resume sums the reasons up" {
  resume
  echo 5 >a
  run -0 --separate-stderr run-task --graph tasks --log log --resume --dry-run
  # shellcheck disable=SC2154  # bats sets it
  has "$stderr" "first: its input 'a' has changed"
  has "$stderr" "count: only if its prerequisite 'first' changes anything"
  has "$output" "head -n 1 a >b"
  same "$(cat b)" 1
  rm out/c
  has "$(resume 2>&1)" "0 of 2 tasks done already; to run: 1 with a changed input, 1 with a missing output"
}

@test "a clash or an absent input is refused before anything starts" {
  cp tasks good
  echo '{"name":"other","cmd":"true","outputs":["out/../b"]}' >>tasks
  fails 1 "'b' is an output of both 'first' and 'other'" run-task --graph tasks
  echo '{"name":"other","cmd":"true","inputs":["nowhere"]}' | cat good - >tasks
  fails 1 "other: its input 'nowhere' is absent, and no task makes it" run-task --graph tasks
  echo '{"name":"other","cmd":"true","inputs":["*.x"]}' | cat good - >tasks
  fails 1 "'*.x' matches no file" run-task --graph tasks
  echo '{"name":"other","cmd":"true","inputs":["out/c"],"outputs":["a"]}' | cat good - >tasks
  fails 1 cycle run-task --graph tasks
  [ ! -e b ]
}

@test "a task that exits 0 without its output has failed" {
  fails 1 "did not make its output 'x'" run-task --log log --output x true
  holds log '.[0] | .status == "failed" and .exit == 0 and .error.type == "missing_output"'
}

@test "a half-written output is not done, and is deleted only on request" {
  echo '{"name":"t","cmd":"echo half >b; test -e mended","outputs":["b"]}' >tasks
  resume
  [ -e b ]
  same "$(resume --delete-on-error | words)" "status 1 t"
  [ ! -e b ]
  touch mended
  same "$(resume --delete-on-error)" t
  [ -e b ]
}

@test "a pattern that matches outputs stands for those alone, a word each, and names the rest once" {
  echo old >'an old.part'
  cat >tasks <<'END'
{"name":"gather","cmd":["cat","{inputs}"],"inputs":["*.part"],"stdout":"all","outputs":["all"]}
{"name":"one","cmd":"echo new >{outputs}","outputs":["-it's.part"]}
END
  has "$(resume 2>&1)" "leaves out 'an old.part'"
  same "$(words <all)" new
  echo more >z.part
  same "$(resume 2>said)" ""
  has "$(cat said)" "leaves out 'z.part';"
  lacks "$(resume 2>&1)" "leaves out"
}

@test "any other pattern is matched on the disk" {
  echo old >'an old.part'
  echo '{"name":"gather","cmd":["cat","{inputs}"],"inputs":["*.part"],"stdout":"all"}' >tasks
  resume
  echo more >z.part
  same "$(resume) $(words <all)" "gather old more"
  rm 'an old.part'
  same "$(resume) $(words <all)" "gather more"
}

@test "a script may have more inputs than fit in one argument" {
  seq -f '%0100g.in' 1500 | xargs touch
  same "$(run-task --log log --input '*.in' --shell sh 'ls {inputs} | wc -l')" 1500
}

@test "{cpus} and RUN_TASK_CPUS are the task's CPUs" {
  same "$(run-task --log log --input a --cpus 1 --shell sh 'echo {cpus} $RUN_TASK_CPUS')" "1 1"
}

@test "a temp file goes once it has been read, and comes back only when it is needed" {
  sed -i 's/"outputs":\["b"\]/"temp":["b"]/' tasks
  same "$(resume)" "first count"
  [ ! -e b ]
  same "$(resume)" ""
  rm out/c
  same "$(resume)" "first count"
  printf '1\n3\n' >a
  same "$(resume)" first
  [ ! -e b ]
}

@test "a temp file stays while a reader has yet to succeed" {
  sed -i 's/"outputs":\["b"\]/"temp":["b"]/' tasks
  echo '{"name":"late","cmd":"test -e mended","inputs":["b"]}' >>tasks
  resume --on-failure skip
  resume --only count
  [ -e b ]
  touch mended
  same "$(resume)" late
  [ ! -e b ]
}

@test "a temp file takes nothing else with it" {
  mkdir work && touch work/raw
  echo '{"name":"t","cmd":"true","inputs":["work/raw"],"temp":["work"]}' >tasks
  fails 1 "the input 'work/raw' would be deleted" run-task --graph tasks
  echo '{"name":"t","cmd":"true","temp":["work"]}' >tasks
  fails 1 "the log would be deleted" run-task --graph tasks --log work/log
  fails 0 "deleted only in a graph" run-task --log /dev/null --temp work true
  [ -e work/raw ]
  printf '%s\n' '{"name":"t","cmd":"touch x","temp":["x"]}' '{"name":"u","cmd":"cat x","deps":["t"]}' >tasks
  same "$(resume)" "t u"
  [ ! -e x ]
}

@test "a file is one behind a symbolic link too" {
  mkdir scratch
  ln -s scratch results
  ln -s results/b link
  cat >tasks <<'END'
{"name":"by-link","cmd":"cat link","inputs":["link"]}
{"name":"by-directory","cmd":"cat scratch/b","inputs":["scratch/b"]}
{"name":"first","cmd":"cp a results/b","inputs":["a"],"outputs":["results/b"]}
END
  same "$(resume)" "first by-link by-directory"
  mkdir in
  ln -s ../scratch in/linked
  ln -s . in/loop
  echo '{"name":"t","cmd":"true","inputs":["in"]}' >tasks
  resume
  same "$(resume)" ""
  echo more >>scratch/b
  same "$(resume)" t
}

@test "a temp file above a linked directory is deleted where it is" {
  mkdir -p scratch/w
  echo mine >x
  cat >tasks <<'END'
{"name":"link","cmd":"ln -sfn scratch/w work"}
{"name":"t","cwd":"work","cmd":"echo t >../x","temp":["../x"],"deps":["link"]}
{"name":"u","cwd":"work","cmd":"cp ../x o","inputs":["../x"],"outputs":["o"]}
END
  # The link is there from the start only the second time.
  for _ in 1 2; do
    run-task --graph tasks --log log
    same "$(cat x work/o | words)" "mine t"
    [ ! -e scratch/x ]
  done
  same "$(resume)" ""
}

@test "a lasting output does not go with a temp file" {
  echo '{"name":"t","cmd":"true","temp":["work"],"outputs":["work/keep"]}' >tasks
  fails 1 "'work/keep', an output of 't', would be deleted with the temp 'work'" run-task --graph tasks
  cat >tasks <<'END'
{"name":"early","cmd":"touch e","temp":["e"]}
{"name":"t","cmd":"cp a b","temp":["b"],"deps":["early"]}
{"name":"u","cmd":"ln -s b final","inputs":["b"],"outputs":["final"]}
END
  has "$(resume 2>&1)" "the temp file 'b' is kept, as the output 'final' is a link to it"
  same "$(resume)" ""
  cmp a final
}

@test "a temp file lasts as long as a temp link to it" {
  cat >tasks <<'END'
{"name":"t","cmd":"cp a b","temp":["b"]}
{"name":"u","cmd":"ln -s b link","inputs":["b"],"temp":["link"]}
{"name":"v","cmd":"cp link c","inputs":["link"],"outputs":["c"]}
END
  same "$(resume)" "t u v"
  cmp a c
  [ ! -e b ]
  [ ! -L link ]
}

@test "a clash is refused behind links and redirections too" {
  mkdir real
  cp a real
  ln -s real res
  ln -s a link
  fails 125 "both an input and an output" run-task --input real/a --output res/a --delete-on-error false
  fails 125 "both an input and an output" run-task --input link --output a --delete-on-error false
  fails 125 "the redirection would empty" run-task --input a --stdout a true
  fails 125 "the redirection would empty" run-task --input a --stderr link true
  same "$(cat a real/a | words)" "1 2 1 2"
  run-task --log log --input /dev/null --stdout /dev/null true
  run-task --log log --input a --output link ln -sf a link
  printf '{"name":"%s","cmd":"true","outputs":["%s"]}\n' t real/x u res/x >tasks
  fails 1 "'real/x' is an output of both 't' and 'u'" run-task --graph tasks
  printf '{"name":"%s","cmd":"true","outputs":["%s"]}\n' t real/x u res/x/y >tasks
  fails 1 "is inside 'real/x'" run-task --graph tasks
}

@test "a pattern waits for directories as well as files, but not for what follows it" {
  cat >tasks <<'END'
{"name":"gather","cmd":"cat {inputs} >all","inputs":["res/*/q"],"outputs":["all"]}
{"name":"report","cmd":"cp all res/report","inputs":["all"],"outputs":["res/report"]}
{"name":"note","cmd":"touch res/note","deps":["gather"],"outputs":["res/note"]}
{"name":"file","cmd":"echo a >res/a/q","outputs":["res/a/q"]}
{"name":"directory","cmd":"mkdir res/b; echo b >res/b/q","outputs":["res/b"]}
END
  resume
  same "$(words <res/report)" "a b"
  holds log 'map(select(.name == "gather"))[0].deps == ["file", "directory"]'
  same "$(resume)" ""
}

@test "a chain of links, and a pattern under a link, lead to their makers" {
  ln -s real res
  ln -s res/x.b one
  ln -s one two
  ln -s loop/in loop
  cat >tasks <<'END'
{"name":"chain","cmd":"cp two c","inputs":["two"],"outputs":["c"]}
{"name":"pattern","cmd":"cat {inputs} >p","inputs":["res/*.b"],"outputs":["p"]}
{"name":"first","cmd":"cp a real/x.b","inputs":["a"],"temp":["real/x.b"]}
END
  has "$(run-task --graph tasks --dry-run)" "cat res/x.b >p"
  same "$(resume)" "first chain pattern"
  same "$(cat c p | words)" "1 2 1 2"
  same "$(resume)" ""
  fails 125 "cannot be reached" run-task --input loop/x true
}

@test "a link that an input holds or a pattern matches leads to its maker" {
  mkdir -p in/deep elsewhere by-sample/two
  echo raw >in/raw
  ln -s ../made/x in/x
  ln -s ../../elsewhere in/deep/on
  ln -s ../made/y elsewhere/y
  ln -s .. in/deep/loop
  ln -s ../made/one by-sample/one
  ln -s ../../made/z by-sample/two/z
  cat >tasks <<'END'
{"name":"directory","cmd":"cat in/x in/deep/on/y >d","inputs":["in"],"outputs":["d"]}
{"name":"pattern","cmd":"cat {inputs} >p","inputs":["in/[rx]*"],"outputs":["p"]}
{"name":"through","cmd":"cat {inputs} >t","inputs":["by-sample/*/z"],"outputs":["t"]}
{"name":"x","cmd":"head -n 1 a >made/x","inputs":["a"],"outputs":["made/x"]}
{"name":"y","cmd":"echo y >made/y","outputs":["made/y"]}
{"name":"one","cmd":"echo one >made/one/z","outputs":["made/one/z"]}
{"name":"z","cmd":"echo z >made/z","outputs":["made/z"]}
{"name":"other","cmd":"echo other >made/one/other","outputs":["made/one/other"]}
END
  same "$(tsort-gb --to pairs tasks | sort | paste -sd,)" "one through,other other,x directory,x pattern,y directory,z through"
  resume
  same "$(cat d p t | words)" "1 y raw 1 one z"
  same "$(resume)" ""
  echo 3 >a
  same "$(resume)" "x directory pattern"
  same "$(cat d p | words)" "3 y raw 3"
}

@test "a temp file is kept while a link in an input leads to it, and such a link closes no cycle" {
  mkdir in
  ln -s ../t in/t
  ln -s ../last in/latest
  cat >tasks <<'END'
{"name":"reader","cmd":"cp in/t r","inputs":["in/[t]"],"outputs":["r"]}
{"name":"first","cmd":"cp a t","inputs":["a"],"temp":["t"]}
END
  same "$(resume)" "first reader"
  same "$(cat r in/t | words)" "1 2 1 2"
  same "$(resume)" ""
  cat >>tasks <<'END'
{"name":"all","cmd":"cp in/t all","inputs":["in"],"outputs":["all"]}
{"name":"last","cmd":"cp all last","inputs":["all"],"outputs":["last"]}
END
  same "$(resume)" "all last"
}

@test "a link to a log that is yet to be made is that log, whose directories are no part of an input" {
  mkdir kept
  ln -s kept/records link
  copy() { run-task --log link --resume --name copy --input kept --output b cp a b; }
  copy
  mkdir kept/records.slurm
  fails 0 "up to date" copy
}

@test "a placeholder for files is no named file" {
  run-task --log log --input a --output b -c 'cat {inputs} >{outputs}; echo >{outputs}.done'
  holds log '.[0].named == []'
}

@test "a run says when it makes a deleted temp file again" {
  cat >tasks <<'END'
{"name":"first","cmd":"cp a t","inputs":["a"],"temp":["t"]}
{"name":"other","cmd":"cp b u","inputs":["b"],"outputs":["u"]}
{"name":"both","cmd":"cat t u >r","inputs":["t","u"],"outputs":["r"]}
END
  echo 1 >b
  resume
  echo 2 >b
  fails 0 "running 1 task again, since 'both' needs the deleted temp file 't'" run-task --graph tasks --log log --resume
}

@test "an --input is never looked for outside the task's directory" {
  mkdir work
  fails 125 "its input 'work/a' is absent" run-task --cwd work --input a true
}

@test "a pipe has always changed" {
  copy() { run-task --log log --resume --name copy --input "$1" --output b cp "$1" b; }
  for text in one two; do
    copy <(echo $text)
    same "$(cat b)" $text
  done
  for text in three four; do
    echo $text | copy /dev/stdin
    same "$(cat b)" $text
  done
  copy /dev/null
  has "$(copy /dev/null 2>&1)" "up to date"
}

@test "a directory changes with an empty directory, or a second link, in it" {
  mkdir d ref
  touch ref/f
  ln -s ../ref d/one
  echo '{"name":"t","cmd":"touch d/own/o","inputs":["d"],"outputs":["d/own/o"]}' >tasks
  resume
  for change in 'mkdir d/e' 'rmdir d/e' 'ln -s ../ref d/two' 'ln -s ../ref d/three'; do
    eval "$change"
    same "$change: $(resume)" "$change: t"
    same "$(resume)" ""
  done
}

@test "a pattern for each of thousands of samples finds its own file" {
  seq -f 's%g_1.fq' 6000 | xargs touch
  seq -f 's%g' 6000 >samples
  run-task --each samples --input '{}_*.fq' --dry-run cat '{inputs}' >planned
  same "$(grep -c 'cat s[0-9]*_1.fq$' planned)" 6000
}

@test "an output that ends in a slash is made" {
  run-task --log log --output d/new/ cp a d/new/a
  cmp a d/new/a
  holds log '.[0].warnings == null'
}

@test "a stream that had its own use for these keys still runs" {
  echo '{"name":"t","cmd":"true","temp":0.7,"shell":true,"inputs":{"n":1}}' >tasks
  fails 0 "the key 'temp' is ignored" run-task --graph tasks
}

@test "--touch records the outputs that exist, and runs nothing" {
  echo by-hand >b
  has "$(run-task --graph tasks --log log --touch 2>&1)" "recorded 1 task as done; left out 1, as 'count' lacks 'out/c'"
  same "$(resume)" count
  same "$(cat b)" by-hand
  has "$(profile summary log)" count
  echo 7 >a
  same "$(resume)" "first count"
}

@test "--only, --skip and --redo take patterns" {
  echo '{"name":"apart","cmd":"true"}' >>tasks
  same "$(resume --skip 'f*')" apart
  same "$(resume --only 'c*')" "first count"
  same "$(resume --redo 'f?rst')" first
  fails 2 "--only: 'cuont' is no task; did you mean 'count'?" run-task --graph tasks --only cuont
}

@test "a record with no fingerprints is judged by time, once" {
  resume
  jq -c 'del(.inputs, .outputs, .named, .dir)' log >old
  cp old log
  same "$(resume)" ""
  touch a
  same "$(resume)" ""
  cp old log
  same "$(resume)" first
}

@test "one command with --resume runs only if it is out of date" {
  copy() { run-task --log log --resume --name copy --input a --output b -- sh -c 'cp a b; echo ran' 2>&1 | words; }
  same "$(copy)" ran
  same "$(copy)" "run-task: copy: up to date"
  echo 3 >a
  same "$(copy)" "run-task: copy: running again: its input 'a' has changed; --touch accepts the results as they are ran"
  fails 125 "needs --name" run-task --log log --resume true
  fails 125 "needs --log" run-task --name x --resume true
  fails 125 "its input 'nowhere' is absent" run-task --log log --name x --resume --input nowhere true
  fails 7 "" run-task --log log --name x --resume sh -c 'exit 7'
  fails 7 "did not succeed" run-task --log log --name x --resume sh -c 'exit 7'
}

@test "of many commands that resume at once on one log, each name runs once" {
  for log in log logs/; do
    rm -f ran
    seq 60 | awk '{ print $1 % 12 }' |
      xargs -P 16 -I% run-task --log $log --resume --name t% --input a --output o% -- sh -c 'echo % >>ran; cp a o%'
    same "$(sort -n ran | words)" "$(seq 0 11 | words)"
  done
}

@test "--shell runs scripts, and --wrap goes before every command" {
  printf '%s\n' '{"name":"pipe","cmd":"false | true"}' >tasks
  run-task --graph tasks --log log --shell sh
  fails 1 "pipe: exited with status 1" run-task --graph tasks --log log --resume
  printf '%s\n' '{"name":"words","cmd":["printenv","X"]}' '{"name":"script","cmd":"echo $X"}' >tasks
  same "$(run-task --graph tasks --log log --wrap "env 'X=a b'" | words)" "a b a b"
  holds log '.[-2:] | map(.kind) | sort == ["echo", "printenv"]'
}

@test "a stray word before an option does not start the graph" {
  fails 2 "--dry-run is not read as an option there; to run only that task, say --only first" \
    run-task --graph tasks first --dry-run
  [ ! -e b ]
}

@test "a staged reference keeps its index beside it" {
  needs_command bwa
  printf '>r\n%s\n' GATTACAGGCTTAACCGTATCGGATCCTAGCTAGGATTTCAGCATGCAAGT >ref.fa
  printf '>q\n%s\n' GATTACAGGCTTAACCGTATCGGATCCTAGCTAGGATTTC >1.fa
  bwa index ref.fa
  has "$(run-task --log log --stage ref.fa -- bwa mem ref.fa 1.fa)" 40M
  holds log '.[0].events[0].name == "stage ref.fa"'
}

@test "the alignment example gives what its Makefile gives, in at most 1.5 times the text" {
  needs_command bwa samtools
  example=$root/examples/align-reads
  (($(wc -c <"$example/run") * 2 <= $(wc -c <"$example/Makefile") * 3))
  "$example/make-reads" s1 s2
  "$example/run"
  "$example/make-reads" s3
  has "$("$example/run" 2>&1)" "3 of 5 tasks done already"
  has "$(samtools flagstat all.bam)" "600 + 0 mapped"
  mkdir by-make
  cp ref.fa ./*.fq by-make
  make -C by-make -f "$example/Makefile"
  same "$(samtools view all.bam | sort | cksum)" "$(samtools view by-make/all.bam | sort | cksum)"
}
