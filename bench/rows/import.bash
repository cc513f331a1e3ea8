# write_history FORMAT ROWS
write_history() {
  awk -v format="$1" -v rows="$2" 'BEGIN {
    if (format == "sacct") print "JobID|JobName|State|ExitCode|Start|Elapsed|SubmitLine|MaxRSS|NTasks|NNodes"
    if (format == "nextflow") print "task_id\thash\tname\tstatus\texit\tsubmit\tduration\trealtime\t%cpu\tpeak_rss"
    if (format == "ninja") print "# ninja log v5"
    if (format == "csv") print "name,wall_s,memory_mb,reads"
    if (format == "snakemake") print "s\th:m:s\tmax_rss\tcpu_time"
    for (i = 1; i <= rows; i++) {
      if (format == "sacct" && i % 2) printf "%d|align|COMPLETED|0:0|2026-03-02T10:00:00|00:02:00|sbatch --wrap=a | b\nc|||1\n", i
      if (format == "sacct" && i % 2 == 0) printf "%d.batch|batch|COMPLETED|0:0|2026-03-02T10:00:00|00:02:00||%dK|1|1\n", i - 1, i
      if (format == "nextflow") printf "%d\tab/%06x\tALIGN (%d)\tCOMPLETED\t0\t2026-03-02 09:00:00.000\t1m 5s\t1m 3s\t98.5%%\t1.5 GB\n", i, i, i
      # Out of order, as after recompaction.
      if (format == "ninja") { at = i * 7919 % rows; printf "%d\t%d\t%d500000001\t%d.o\t%x\n", at * 1000, at * 1000 + 501, 1800000000 + at, i, i }
      if (format == "csv") printf "job%d,%d.5,%d,%d\n", i, i % 900, i % 4000 + 1, i
      if (format == "snakemake") printf "%d.25\t0:00:01\t%d.50\t1.00\n", i, i % 4000
      if (format == "parallel") printf "%d\t:\t%d.125\t     2.504\t0\t0\t0\t0\tgzip %d.fq\n", i, 1800000000 + i, i
      if (format == "time") printf "\tCommand being timed: \"solve %d\"\n\tUser time (seconds): 1.25\n\tMaximum resident set size (kbytes): %d\n\tExit status: 0\n", i, i
    }
  }'
}

for format in sacct nextflow ninja csv snakemake parallel time; do
  write_history $format 100000 >small
  write_history $format 1000000 >large
  race "${ROUNDS:-3}" small="profile import --from $format small 2>/dev/null" large="profile import --from $format large 2>/dev/null"
  ratio "import $format: 1M rows / 100,000 rows" large small '<=' 15
  row "  memory" "$(megabytes profile import --from $format large 2>/dev/null)" MB '<=' 1000
done
