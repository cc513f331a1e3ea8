# tsort-gb would load GraphBLAS, so pack stands for a program of ours with no large library.
hundred() { for _ in {1..100}; do "$@"; done; }
helper=$(dirname "$(command -v profile)")/../libexec/taskutils/profile-hdf5
race ours='hundred profile --version' plain='hundred pack --version' hdf5="! hundred '$helper' 2>&1"
ratio "starting: profile / pack, which has no HDF5" ours plain '<=' 1.3
ratio "  the helper that loads HDF5 / profile" hdf5 ours

make-input records 1000000 >million.jsonl
sync million.jsonl
echo '{name, ph: "X", ts: .start_us, dur: .wall_us, pid: .host, tid: .worker, args: {status, kind, mem_bytes}}' >trace.jq
race 1 jq='jq -c -f trace.jq million.jsonl'
race 3 ours='profile trace million.jsonl 2>/dev/null'
ratio "1M records: one line of jq / profile trace" jq ours '>=' 20
row "  memory" "$(megabytes profile trace million.jsonl 2>/dev/null)" MB '<=' 500
make-input records 10000000 >ten.jsonl
sync ten.jsonl
race 3 ours='profile trace million.jsonl 2>/dev/null' ten='profile trace ten.jsonl 2>/dev/null'
ratio "10M records / 1M records" ten ours '<=' 12

rm million.jsonl ten.jsonl
make-input records-with-files 1000000 >files.jsonl
sync files.jsonl
race 7 why='profile why out/991/991999.bam files.jsonl' summary='profile summary files.jsonl'
ratio "1M records with files: profile why / summary" why summary '<=' 1
row "  memory" "$(megabytes profile why out/991/991999.bam files.jsonl)" MB '<=' 600
