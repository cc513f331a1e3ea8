// Reads what people and programs keep in a Slurm job's Comment.
#pragma once

#include "record/record.h"

namespace tu::profile {

// KEY=VALUE pairs become numerics and categories. A value runs to a comma, a semicolon or the next key, or is quoted.
void read_comment_pairs(std::string_view comment, Record& record);

// Snakemake names all the jobs of a run by one UUID, perhaps after a prefix.
bool is_snakemake_job_name(std::string_view name);
// Snakemake's comment is rule_NAME or rule_NAME_wildcards_VALUES, or in early releases NAME. Returns false for others.
bool read_snakemake_comment(std::string_view comment, Record& record);

}  // namespace tu::profile
