# A pipeline with a subgraph, for the suites that run it here and on Slurm.
# shellcheck disable=SC2016  # the tasks' shells expand these

task() { run-task --print-tasks "$@"; }
# Prints the tasks that have run since the last call.
ran() { touch ran && sort ran | words && rm ran; }

# Splits the file `items` into parts, turns each to upper case, and gathers them in `all`. With parts=--temp, the parts
# are temp.
scatter_tasks() {
  [[ -e up ]] || { printf '#!/bin/sh\nbasename "$1" >>ran\ntr a-z A-Z <"$1" >"$2"\n' >up && chmod +x up; }
  [[ -e split ]] || cat >'split' <<'END'
echo split >>ran
while read -r item; do echo "$item" >"parts/$item"; done <items
run-task --print-tasks --each items --allow-empty --name up --input 'parts/{}' --output 'out/{}' ./up '{inputs}' '{outputs}'
END
  task --name split --input items "${parts:---output}" parts/ --subgraph parts.tasks -c 'sh split >parts.tasks'
  task --name gather --dep split --input 'out/*' --output all -c 'echo gather >>ran; cat {inputs} >{outputs}'
}

scatter() { scatter_tasks | run-task --graph - --log log --resume "$@"; }
