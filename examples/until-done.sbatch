#!/bin/sh
#SBATCH --nodes=2 --ntasks=4 --time=30 --no-kill
# Runs a graph on workers, and submits itself again for as long as the time limit leaves tasks undone:
# sbatch until-done.sbatch TASKS
run-task --graph "$1" --slurm --workers --deadline slurm --log run.jsonl --resume
status=$?
[ $status = 124 ] || exit $status
exec sbatch "$0" "$1"
