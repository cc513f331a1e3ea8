#!/usr/bin/env bats
# What spares a large project repeated work must change only its time. The times themselves are in the benchmark.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

# Leaves the tasks 1 to 3 done in ./log, and makes that large enough to be cached.
make_large_log() {
  seq 3 | xargs touch
  seq 3 | run-task --each - --print-tasks --name 't{}' --input '{}' --output 'o{}' cp '{}' 'o{}' >tasks
  run-task --graph tasks --log log
  jq -c 'range(1500) as $i | .name += "-\($i)"' log >filler
  cat filler >>log
}

# would_run LOG: the names of the tasks that a resume would run, which must be the same without the cache.
would_run() {
  local cache=.$1.cache/history
  [[ ! -d $1 ]] || cache=$1/.cache/history
  run-task --graph tasks --log "$1" --resume --dry-run >with 2>&1 || echo "status $?"
  mv "$cache" "$cache.kept" || echo "no cache"
  run-task --graph tasks --log "$1" --resume --dry-run >without 2>&1 || echo "status $?"
  mv "$cache.kept" "$cache"
  diff with without || true
  { grep -o 'cp [0-9]' with || true; } | cut -c 4 | words
}

@test "the cache of a large log follows what is appended to it" {
  make_large_log
  same "$(would_run log)" ""
  echo edited >./2
  same "$(would_run log)" 2
  run-task --graph tasks --log log --resume 2>/dev/null
  same "$(would_run log)" ""
  fails 1 "" run-task --name t3 --log log false
  same "$(would_run log)" 3
  printf '{"v":1,"name":"t1","sta' >>log
  same "$(would_run log)" 3
  has "$(cat with)" "skipped 1 line"
  echo 'tus":"failed"}' >>log
  same "$(would_run log)" "1 3"
  lacks "$(cat with)" skipped
}

@test "the cache of a large log is dropped when the log is edited, cut or replaced" {
  make_large_log
  cp log whole
  same "$(would_run log)" ""
  sed 's/"name":"t1"/"name":"x1"/' whole 1<>log
  same "$(would_run log)" 1
  sed 's/"name":"t2"/"name":"x2"/' whole | cat - filler 1<>log
  same "$(would_run log)" 2
  grep -v '"name":"t3"' whole >log
  same "$(would_run log)" 3
  cp whole new && mv new log
  same "$(would_run log)" ""
}

@test "a damaged cache is ignored" {
  make_large_log
  same "$(would_run log)" ""
  sed -i 's/t2/x2/' .log.cache/history
  same "$(would_run log)" ""
  truncate -s 1000 .log.cache/history
  same "$(would_run log)" ""
}

@test "the cache of a log directory keeps the order of its files" {
  make_large_log
  mkdir logs && mv log logs/b.jsonl
  same "$(would_run logs)" ""
  echo '{"name":"t1","status":"failed"}' >logs/a.jsonl
  same "$(would_run logs)" ""
  echo '{"name":"t2","status":"failed"}' >logs/c.jsonl
  same "$(would_run logs)" 2
  grep '"name":"t2"' logs/b.jsonl >success
  cat success >>logs/b.jsonl
  same "$(would_run logs)" 2
  rm logs/c.jsonl
  same "$(would_run logs)" ""
}

@test "a resume that does nothing adds no file to a log directory" {
  for _ in 1 2 3; do
    run-task --vary n=1,2 --log logs/ --resume --output 'o{n}' touch 'o{n}' 2>/dev/null
    run-task --name one --log logs/ --resume true 2>/dev/null
  done
  same "$(find logs -name '*.jsonl' | wc -l) $(cat logs/*.jsonl | wc -l)" "2 3"
}

@test "tasks that share a large input directory each see it as it then is" {
  mkdir -p ref/sub
  seq -f 'ref/%g' 300 | xargs touch
  touch ref/sub/x outside twin
  ln -s ../outside ref/link
  ln twin ref/hard
  cat >change <<'END'
case $1 in
  10) echo >ref/7 ;; 20) echo >ref/sub/x ;; 30) echo >outside ;; 40) echo >twin ;;
  50) touch ref/sub/new ;; 60) mv ref/8 ref/9 ;; 70) echo new >other && mv other outside ;;
esac
END
  run-task --vary n=1..75 -j1 --log log --input ref sh change '{n}' 2>/dev/null
  holds log 'map(select(.inputs[0].changed).name) == ["n=10", "n=20", "n=30", "n=40", "n=50", "n=60", "n=70"]'
  holds log 'map(.inputs[0].hash) | unique | length == 8'
}

@test "one link among many inputs of a directory still makes its edge" {
  mkdir in
  seq -f 'in/%g' 600 | xargs touch
  ln -s ../made in/601
  {
    run-task --vary n=1..601 --print-tasks --input 'in/{n}' true
    run-task --print-tasks --name maker --output made touch made
  } >tasks
  run-task --graph tasks --log log --only n=601
  same "$(outcomes)" "maker:ok n=601:ok"
}

@test "patterns that differ only in their endings each find their own files and makers" {
  mkdir raw
  for n in {1..40}; do echo "b$n" >"raw/b_$n.fq" && echo "a$n" >"raw/a_$n.fq"; done
  {
    run-task --vary n=1..40 --print-tasks --name 'all{n}' --input 'made/*_{n}' --stdout 'out{n}' cat '{inputs}'
    run-task --vary n=1..40 --print-tasks --name 'one{n}' --input 'raw/*_{n}.fq' --stdout 'made/x_{n}' cat '{inputs}'
  } | run-task --graph - --log log
  for n in {1..40}; do same "$(words <"out$n")" "a$n b$n"; done
  holds log 'map(select(.name | startswith("all"))) | length == 40 and all(.deps == ["one" + .name[3:]])'
}

@test "a pattern in a large directory sees the files that come and go during the run" {
  seq -f 'filler%g' 1500 | xargs touch
  seq -f 's%g_a' 30 | xargs touch
  run-task --vary n=1..30 -j1 --log log --input 's{n}_*' --output 'out{n}' -c \
    'echo {inputs} >out{n}; case {n} in 10) touch s20_b ;; 15) mv s25_a s25_c ;; esac'
  same "$(cat out19 out20 out25 | words)" "s19_a s20_a s20_b s25_c"
}
