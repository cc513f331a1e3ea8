# shellcheck disable=SC2016,SC2154  # jq's variables; bench/run sets $shared
make-input records 100000 >history.jsonl
jq -c '{name, kind, numerics}' history.jsonl >tasks.jsonl
race 3 fit='profile fit history.jsonl' predict='profile predict --history history.jsonl tasks.jsonl'
row "fit of 100,000 records" "${seconds[fit]}" s '<=' 2.5
row "predict of 100,000 tasks from them" "${seconds[predict]}" s '<=' 2.5

if [[ -d $shared/public/task-history ]]; then
  python3 "$shared/testbed/replay_sizing.py" "$shared"/public/task-history/*.tsv | tee replay
  read -r mean worst misses < <(awk '/%$/ { if ($4 > worst) worst = $4; if ($5 + 0 > misses) misses = $5 + 0 }
    /^geometric mean/ { print $3, worst, misses + 0 }' replay)
  row "replay: waste / largest seen's, geometric mean" "$mean" x '<=' 0.44
  row "  the worst history" "$worst" x '<=' 1.05
  row "  the most misses" "$misses" % '<=' 6.5
else
  echo "skipped: ../shared/public/task-history is absent"
fi

nupack=$shared/public/nupack/nupack.csv
[[ -f $nupack ]] || { echo "skipped: ../shared/public/nupack is absent" && return; }
profile import --from csv --runtime-unit min --memory-unit M "$nupack" | jq -c 'select(.mem_bytes and .wall_us)' >all.jsonl
jq -c '{name, kind, split: .categories.split, numerics: (.numerics | {cpus, sequences}), mem_bytes, wall_us}' all.jsonl >jobs.jsonl

# held_out RISK HISTORY JOBS: for each job, its memory and the request, then its time and the request.
held_out() {
  profile predict --risk "$1" --history "$2" "$3" 2>/dev/null |
    jq -r '[.mem_bytes / 1048576, .mem[:-1], .wall_us / 1e6, .time[:-1]] | @tsv'
}

# score LABEL [MISS-TARGET MEMORY-TARGET TIME-TARGET] <held_out's lines
score() {
  local figures
  read -ra figures < <(awk '{ for (i = 0; i < 2; i++) { use = $(2 * i + 1); ask = $(2 * i + 2); miss[i] += use > ask; asked[i] += ask; used[i] += use } }
    END { for (i = 0; i < 2; i++) printf "%f %f ", 100 * miss[i] / NR, asked[i] / used[i]; print "" }')
  row "$1: memory exceeded" "${figures[0]}" % "${2:+<=}" "${2:-}"
  row "  request / use" "${figures[1]}" x "${2:+<=}" "${3:-}"
  row "  time exceeded" "${figures[2]}" % "${2:+<=}" "${2:-}"
  row "  request / use" "${figures[3]}" x "${2:+<=}" "${4:-}"
}

five_fold() {
  for shuffle in {1..10}; do
    awk -v seed="$shuffle" 'BEGIN { srand(seed) } { print rand(), $0 }' jobs.jsonl | sort -n | cut -d ' ' -f 2- >shuffled
    for fold in {0..4}; do
      awk -v fold="$fold" '{ print >(NR % 5 == fold ? "held" : "rest") }' shuffled
      held_out "$1" rest held
    done
  done
}
five_fold 0.05 | score "nupack, five-fold, risk 0.05" 6.5 1.35 1.9

grep '"train"' jobs.jsonl >rest
grep '"test"' jobs.jsonl >held
held_out 0.124 rest held | score "slurmise's split, risk 0.124"
echo "slurmise on that split, with its Snakemake margins: 12.4% exceed each; request / use 1.10 and 1.30"
