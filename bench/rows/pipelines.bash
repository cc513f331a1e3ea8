# 10,000 samples go through five steps, each of which reads the file of the step before.
steps=(raw trimmed aligned sorted marked called)
mkdir raw
{ echo sample && seq -f 's%g' 10000; } >samples.csv
seq -f 'raw/s%g' 10000 | xargs touch
cat >Snakefile <<'END'
import csv
rule all:
    input: expand("called/{sample}", sample=[row["sample"] for row in csv.DictReader(open("samples.csv"))])
END
for step in {1..5}; do
  cat >>Snakefile <<END
rule ${steps[step]}:
    input: "${steps[step - 1]}/{sample}"
    output: "${steps[step]}/{sample}"
    shell: "cp {input} {output}"
END
done
# shellcheck disable=SC2317  # race calls it
plan() {
  local step
  for step in {1..5}; do
    run-task --print-tasks --table samples.csv --name "${steps[step]}" --input "${steps[step - 1]}/{sample}" \
      --output "${steps[step]}/{sample}" -c 'cp {inputs} {outputs}'
  done | run-task --graph - --log plan.jsonl --resume --dry-run
}
race 1 snakemake='snakemake --cores 2 --dry-run --quiet >counted 2>&1'
race ours='plan >planned 2>said'
grep -qE '^total +50001 ' counted
(($(wc -l <planned) == 50000))
ratio "planning 10,000 samples: Snakemake / run-task" snakemake ours '>=' 50

# The same 100,000 tasks, and a last one that reads all their files, as a plain graph and as a subgraph.
mkdir plain nested
seq 100000 | run-task --print-tasks --each - --output 'out/{}' touch 'out/{}' >many.jsonl
gather=(run-task --print-tasks --name gather --input 'out/*' --output all)
{ cat many.jsonl && "${gather[@]}" touch all; } >plain/graph.jsonl
{
  run-task --print-tasks --name maker --subgraph many.tasks cp ../many.jsonl many.tasks
  "${gather[@]}" --dep maker touch all
} >nested/graph.jsonl
# shellcheck disable=SC2317  # race calls it
resume_in() { env -C "$1" run-task --graph graph.jsonl --log log.jsonl --resume -j2 2>"$1.said"; }
race 1 plain='resume_in plain' nested='resume_in nested'
ratio "100,000 tasks: as a subgraph / as a plain graph" nested plain '<=' 1.5
race 9 plain='resume_in plain' nested='resume_in nested'
grep -q '100001 of 100001' plain.said
grep -q '100002 of 100002' nested.said
ratio "  resuming with nothing to do" nested plain '<=' 1.5
