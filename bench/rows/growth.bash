# shellcheck disable=SC2154  # bench/run declares $seconds
# shellcheck disable=SC2317  # race calls the cases
# Each case is a pair of functions, prepare_CASE SIZE and CASE SIZE, which run in a directory of their own.

# grows LABEL CASE SIZE: the time of ten times the size, over that of the size.
grows() {
  local size
  for size in "$3" $((10 * $3)); do mkdir "$2$size" && (cd "$2$size" && "prepare_$2" "$size") >/dev/null 2>&1; done
  race 3 small="(cd $2$3 && $2 $3 2>said)" large="(cd $2$((10 * $3)) && $2 $((10 * $3)) 2>said)"
  ratio "$1" large small '<=' 15
  chmod -R u+w "$2"[0-9]*
  rm -r "$2"[0-9]*
}
files() { mkdir -p "$(dirname "$1")" && seq -f "$1" "$2" | xargs touch; }

prepare_put() { seq "$1" | split -l1 -a4; }
put() { PACK_CACHE_DIR=$(mktemp -d -p "$PWD") pack-cache put x*; }
grows "pack-cache put of 300 files" put 300

prepare_put_when_full() { prepare_put "$1"; }
put_when_full() { PACK_CACHE_SIZE=$1B put; }
grows "  into a cache that holds a third of them" put_when_full 300

prepare_pattern() { files 's%g_R1.fq' "$1"; }
pattern() { run-task --vary "s=1..$1" --log log --input 's{s}_R*.fq' --output 's{s}.bam' touch 's{s}.bam'; }
grows "a pattern for each of 500 samples, beside outputs" pattern 500

prepare_ending() { files 'in/run_%g.fq' "$1"; }
ending() {
  {
    run-task --vary "s=1..$1" --print-tasks --name 'a{s}' --input 'in/*_{s}.fq' --output 'out/x_{s}' true
    run-task --vary "s=1..$1" --print-tasks --name 'b{s}' --input 'out/*_{s}' true
  } | run-task --graph - --dry-run
}
grows "  3,000 that differ only in their endings" ending 3000

prepare_followers() {
  files 's/%g' "$1" && files 'o/%g' "$1"
  run-task --print-tasks --name split --output "s/1" touch '{outputs}' |
    jq -c --argjson n "$1" '.outputs = [range(1; $n + 1) | "s/\(.)"],
      (range(1; $n + 1) | {name: "t\(.)", cmd: ["touch", "o/\(.)"], deps: ["split"], outputs: ["o/\(.)"]})' >tasks
  run-task --graph tasks --log log --touch
}
followers() { run-task --graph tasks --log log --resume --redo split; }
grows "300 tasks that follow one with 300 outputs" followers 300

prepare_shared_input() { files 'ref/%g' "$1"; }
shared_input() { run-task --vary "s=1..$1" --log log --input ref --output 'o{s}' touch 'o{s}'; }
grows "300 tasks that share a directory of 300 files" shared_input 300

prepare_idle() { run-task --vary s=1..10 --log logs/ true; }
idle() { for ((i = 0; i < $1; i++)); do run-task --vary s=1..10 --log logs/ --resume true; done; }
grows "100 resumes of a log directory that do nothing" idle 100
