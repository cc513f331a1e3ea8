#!/usr/bin/env bats
# pack-cache, and run-task --stage.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  export RUN_TASK_LOG=$PWD/log
  for name in a b c d; do yes $name | head -c 1M >$name || true; done
}

teardown() { [[ ! -d $PACK_CACHE_DIR ]] || chmod -R u+w "$PACK_CACHE_DIR"; }

cached() { pack-cache list | cut -f 5 | sort | words; }

@test "a cache of many small objects keeps within its size, whatever else removes them" {
  export PACK_CACHE_SIZE=2M
  for n in {1..200}; do { echo "$n" && head -c 20000 a; } >"small$n"; done
  used() { pack-cache list | awk '{ bytes += $2 } END { print bytes }'; }
  pack-cache put small{1..150} >/dev/null
  (($(used) <= 2097152 && $(used) > 1800000))
  pack-cache list | awk 'NR <= 50 { print $1 }' | xargs pack-cache remove
  before=$(pack-cache list | wc -l)
  pack-cache put small{151..200} >/dev/null
  same "$(pack-cache list | wc -l)" $((before + 50))
}

@test "an id is its owner's MD5 and a hash of the content, and the copy is read-only" {
  id=$(pack-cache put a)
  same "${id:0:32} ${#id}" "$(printf 'Client|taskutils|%032d' 0 | md5sum | cut -c 1-32) 64"
  cp a twin
  same "$(pack-cache put twin)" "$id"
  [ "$(pack-cache put b)" != "$id" ]
  path=$(pack-cache path "$id")
  cmp "$path" a
  same "${path##*/} $(stat -c %a "$path")" "a 400"
  pack-cache remove "$id"
  fails 1 "is not in the cache" pack-cache path "$id"
  fails 1 "is no id" pack-cache path ../../etc
  pack-cache clear
  same "$(cached)" ""
}

@test "a hundred tasks copy one file once, and stats counts them by kind" {
  seq 100 | xargs -P 20 -I {} run-task --kind align --stage a cmp a "$PWD/./a"
  pack-cache put --kind other a
  same "$(pack-cache stats | tail -n 2)" $'align\t99\t1\nother\t1\t0'
  holds log 'all(.events[0] as $e | $e.name == "stage a" and $e.start_us >= .start_us and $e.start_us + $e.wall_us <= .start_us + .wall_us)'
}

@test "a changed source is never served stale, even with its size and time put back" {
  for round in {1..20}; do
    printf '%02d' "$round" >small
    touch -d 2020-01-01 small
    printed=$(run-task --stage small cat small)
    same "$printed" "$(cat small)"
  done
}

@test "a killed put leaves nothing visible, and its room is taken back" {
  truncate -s 3G large
  PACK_CACHE_SIZE=4G pack-cache put large 3>&- &
  copying() { [[ -s $(echo "$PACK_CACHE_DIR"/incoming/*/data) ]]; }
  eventually copying
  kill -KILL $!
  ends_with 137 $!
  same "$(cached)$(ls "$PACK_CACHE_DIR/incoming")" ""
}

@test "the fewest hits are evicted first, and a pinned object never" {
  export PACK_CACHE_SIZE=3M
  pack-cache put a a a b c c
  pack-cache put d
  same "$(cached)" "a c d"
  pack-cache put a c c a
  run-task --stage d sh -c 'pack-cache put b; pack-cache clear 2>said; pack-cache list >list'
  same "$(cut -f 4,5 list)" $'pinned\td'
  has "$(cat said)" "kept 1 pinned object"
  run-task --stage d pack-cache put a b c
  same "$(cached)" "b c d"
}

@test "what cannot fit evicts nothing, and a task uses it where it is" {
  export PACK_CACHE_SIZE=1500K
  pack-cache put a
  cat b c >large
  fails 3 "does not fit in the cache" pack-cache put large
  fails 0 "warning: using 'large' where it is" run-task --stage large echo large
  same "$output $(cached)" "large a"
}

@test "--stage rewrites the arguments that name a file or lie under a directory" {
  mkdir -p index/sub
  echo deep >index/sub/file
  run-task --stage index/ --stage "$PWD/a" --stdin a sh -c \
    'printf "%s\n" "$@"; cat "$2"; readlink /proc/self/fd/0; ls "${3#*=}" "$RUN_TASK_STAGE_1/sub"' sh a ./index/sub/file --dir=index index2 b >out
  same "$(sed "s|$PACK_CACHE_DIR/[a-z]*/[0-9a-f]*\(/as\)\?|CACHE|" out | grep -v : | words)" \
    "CACHE/a CACHE/index/sub/file --dir=CACHE/index index2 b deep CACHE/a sub  file"
  fails 125 "absent" run-task --stage absent true
}

@test "files from one directory are staged side by side" {
  cp b a.idx
  run-task --stage a --stage a.idx sh -c '[ "$1" != a ] && cmp "$1.idx" b' sh a
}

@test "the default size is a quarter of the job's memory" {
  has "$(SLURM_MEM_PER_NODE=400 pack-cache stats)" $'capacity\t104857600'
}

@test "a directory that others can write is refused" {
  mkdir -m 775 "$PACK_CACHE_DIR"
  fails 3 "other users can write" pack-cache put a
}

@test "staged files and directories are real ones, not links" {
  mkdir tree
  cp a b tree
  same "$(run-task --stage tree find tree -type f | wc -l)" 2
  run-task --stage a --stage b --stage tree sh -c '[ ! -L "$1" ] && [ ! -L "$2" ]' sh a tree
  ln -s nowhere tree/broken
  fails 0 "using 'tree' where it is" run-task --stage tree cmp a tree/a
}

@test "a task that changes its staged copy fails, and later tasks read what the real file holds" {
  seq 3 >ref
  for edit in 'sed -i s/1/X/ "$1"' 'rm "$1"' 'mv "$1" moved' 'chmod u+w "$1"; echo 4 >>"$1"' \
    'touch -r "$1" time; chmod u+w "$1"; printf X 1<>"$1"; chmod u-w "$1"; touch -r time "$1"'; do
    fails 1 "its staged copy of '$PWD/ref' was changed" run-task --stage ref sh -c "$edit" sh ref
    same "$(words <ref) $(run-task --stage ref cat ref | words)" "1 2 3 1 2 3"
  done
  holds log 'map(.status) | . == [range(5) | "failed", "ok"]'
}

@test "the same holds for a file in a staged directory" {
  mkdir -p tree/sub
  echo 1 >tree/sub/file
  for edit in 'sed -i s/1/X/ "$1"' 'rm -r "${1%/*}"' 'chmod u+w "$1"; echo X >"$1"'; do
    fails 1 "was changed or removed" run-task --stage tree sh -c "$edit" sh tree/sub/file
    same "$(cat tree/sub/file) $(run-task --stage tree cat tree/sub/file)" "1 1"
  done
}

@test "a task that shared a copy while it was changed fails too, and one that starts later gets a fresh copy" {
  echo 1 >ref
  mkfifo began go
  run-task --stage ref sh -c 'echo "$1" >began; read -r _ <go; cat "$1"' sh ref 2>said 3>&- &
  copy=$(cat began)
  chmod u+w "$copy"
  echo X >"$copy"
  same "$(run-task --stage ref cat ref)" 1
  echo >go
  ends_with 1 $!
  has "$(cat said)" "was changed"
  same "$(run-task --stage ref cat ref)" 1
}

@test "a task that only touches or links to its copy succeeds, and the copy is kept" {
  run-task --kind one --stage a sh -c 'touch "$1"; ln "$1" "$1.twin"' sh a
  run-task --kind one --stage a cmp a a.twin
  same "$(pack-cache stats | tail -n 1)" $'one\t1\t1'
}

@test "pack-cache never hands out an object that has been changed" {
  id=$(pack-cache put a)
  sed -i s/a/X/ "$(pack-cache path "$id")"
  path=$(pack-cache path "$id")
  cmp a "$path"
  chmod u+w "$path"
  echo X >>"$path"
  same "$(pack-cache put a)" "$id"
  cmp a "$(pack-cache path "$id")"
  chmod u+w "$path"
  echo X >>"$path"
  fails 1 "was changed in the cache" pack-cache path "$id"
  same "$(cached)" ""
}

@test "what a task writes beside or inside a staged copy ends where it would without --stage" {
  script='wc -l <"$1" >"$1.count"; echo more >>"${1%/*}/notes"; echo new >"$1.tmp"; mv "$1.tmp" "$1.idx"
    mkdir -p "$1.d/sub"; echo deep >"$1.d/sub/file"; chmod 750 "$1.d/sub/file"; ln -sf "$1" "$1.link"
    echo inside >"$2/made"; echo above >"${1%/*}/../above"'
  for way in plain staged; do
    mkdir -p $way/data/tree
    seq 3 >$way/data/ref
    echo old | tee $way/data/{notes,ref.idx} >$way/data/tree/file
  done
  (cd plain && sh -ec "$script" sh "$PWD/data/ref" data/tree)
  (cd staged && run-task --stage data/ref --stage data/tree sh -ec "$script" sh data/ref data/tree)
  diff -r plain staged
  same "$(find staged -printf '%P %y %m\n' | sort)" "$(find plain -printf '%P %y %m\n' | sort)"
  same "$(readlink staged/data/ref.link)" "$PWD/staged/data/ref"
  same "$(ls "$PACK_CACHE_DIR/views")" ""
}

@test "a declared output, a failed task's file and a background writer's are moved out of the cache too" {
  run-task --stage a --output a.gz -c 'gzip -kf "$RUN_TASK_STAGE_1"'
  gzip -dc a.gz | cmp - a
  fails 7 "" run-task --stage a sh -c 'echo why >"$1.err"; exit 7' sh a
  same "$(cat a.err)" why
  run-task --stage a sh -c '{ while kill -0 $$; do :; done; cp "$1" "$1.late"; } >/dev/null 2>&1 &' sh a
  cmp a a.late
}

@test "a result does not replace a file that the task could not see" {
  task() { run-task --stage a sh -c 'echo "$2" >"$3"; echo mine >"$1.out"' sh a "$1" "$PWD/a.out"; }
  task mine
  rm a.out
  fails 1 "another is in the way" task theirs
  same "$(cat a.out a.out.staged-* | words)" "theirs mine"
}

@test "a task that removes a file beside its copy fails, and the file stays" {
  fails 1 "removed the link to '$PWD/b'" run-task --stage a sh -c 'rm "${1%/*}/b"' sh a
  [ -s b ]
}

@test "a result that cannot be moved out of the cache fails the task" {
  mkdir data
  cp a data
  fails 1 "cannot move '$PWD/data/a.out'" run-task --stage data/a sh -c 'echo x >"$1.out"; mv "$2" gone' sh data/a "$PWD/data"
}

@test "in a large directory only a file's companions stand beside its copy" {
  mkdir data
  touch data/{ref.fa,ref.fa.fai,ref.dict,{1..1000}}
  same "$(run-task --stage data/ref.fa sh -c 'ls "${1%/*}"' sh data/ref.fa | words)" "ref.dict ref.fa ref.fa.fai"
}

@test "Python's cache in a staged directory is neither a change nor a result" {
  mkdir -p code/__pycache__
  echo old >code/__pycache__/old.pyc
  run-task --stage code sh -c 'cd "$1/__pycache__"; echo new >draft; mv -f draft old.pyc; : >new.pyc' sh code
  same "$(cat code/__pycache__/*) $(ls code/__pycache__)" "old old.pyc"
}

@test "a copy has its source's time, and the same path in each run of a task" {
  touch -d 2020-01-01 a
  first=$(run-task --stage a stat -c '%Y %n' a)
  has "$first" "1577836800 $PACK_CACHE_DIR/"
  same "$(run-task --stage a stat -c '%Y %n' a)" "$first"
}
