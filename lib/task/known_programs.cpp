#include "task/known_programs.h"

#include <algorithm>
#include <array>

namespace tu {
namespace {

// `list` has a space before and after each word.
bool is_among(std::string_view word, std::string_view list) {
  if (word.empty() || word.find(' ') != std::string_view::npos) return false;
  for (size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

// PROGRAM [OPTIONS] [VERB] [OPTIONS] [OPERAND] COMMAND.
struct Launcher {
  std::string_view programs;
  std::string_view verbs;  // empty if it has none
  bool has_operand;        // such as an image
  std::string_view valued_options;
  bool runs_a_python_script = false;
};

// These run a command in a container or an environment.
constexpr std::array kEnvironments{
    Launcher{" apptainer singularity ", " exec run ", true,
             " -B --bind --mount -H --home -W --workdir -o --overlay -S --scratch --pwd --cwd --env --env-file --app "
             "--hostname --network --network-args --dns --security --add-caps --drop-caps --no-mount --fusemount "
             "--cpus --memory --config "},
    Launcher{" docker podman ", " run exec ", true,
             " -v --volume --mount -e --env --env-file -w --workdir -u --user --name --gpus --device --network --net "
             "--entrypoint -p --publish -m --memory --cpus --shm-size --ipc --platform --userns --ulimit "},
    Launcher{" conda mamba micromamba ", " run ", false, " -n --name -p --prefix -r --root-prefix --cwd "},
    Launcher{" pixi poetry pipenv ", " run ", false, " -e --environment --manifest-path -C --directory -P --project "},
    Launcher{" uv ", " run ", false,
             " -w --with --with-editable --with-requirements -p --python --project --directory --package --extra "
             "--group --only-group --no-group --env-file --index --index-url --extra-index-url --cache-dir "},
    Launcher{" uvx ", "", false, " --from -w --with -p --python --index "},
};

// These say where a command runs, or on how many processors.
constexpr std::array kStarters{
    Launcher{
        " srun ", "", false,
        " -A -C -D -e -F -G -i -J -L -m -M -o -p -q -t -w -x --account --chdir --constraint --cpu-bind "
        "--distribution --error --exclude --export --gpu-bind --gpus --gpus-per-node --gpus-per-task --gres --hint "
        "--input --job-name --mem-bind --mpi --nodelist --output --partition --qos --reservation "},
    Launcher{
        " mpirun mpiexec mpiexec.hydra mpiexec.mpich mpiexec.openmpi mpirun.mpich mpirun.openmpi aprun jsrun ibrun ",
        "", false,
        " -H -host --host -hosts -f -hostfile --hostfile -machinefile --machinefile -x -wd -wdir --wdir -bind-to "
        "--bind-to -map-by --map-by --rank-by --cpu-bind -launcher -iface -genvlist --prefix "},
    Launcher{" torchrun torch.distributed.run torch.distributed.launch deepspeed ", "", false,
             " --nproc_per_node --nproc-per-node ", true},
    Launcher{" accelerate ", " launch ", false, " --config_file ", true},
    Launcher{" numactl ionice xvfb-run ", "", false,
             " -i --interleave -m --membind -N --cpunodebind -C --physcpubind -c -s "},
    Launcher{" sudo ", "", false, " -u -g "},
    Launcher{" flock taskset chrt ", "", true, " "},
    Launcher{" java ", "", false, " -cp -classpath --class-path -p --module-path "},
};

// -N1 and --mem=4G have theirs already.
bool may_take_a_value(std::string_view option) {
  return option != "--" && option.find('=') == std::string_view::npos && !is_digit(option.back());
}

// A count, a size, a time or a plain variable is the value of the option before it, whichever that is.
bool is_an_amount(std::string_view word) {
  if (word.starts_with('$')) return word.find('/') == std::string_view::npos;
  return !word.empty() && is_digit(word[0]) && std::ranges::count_if(word, is_letter) <= 2;
}

std::optional<size_t> command_of(std::span<const Launcher> launchers, const Strings& words, size_t at) {
  const std::string_view program = base_name(words[at]);
  const auto launcher = std::ranges::find_if(launchers, [&](auto& each) { return is_among(program, each.programs); });
  if (launcher == launchers.end()) return std::nullopt;
  // A Python launcher has too many options to list, but its script has a telling name.
  if (launcher->runs_a_python_script) {
    const auto script = std::find_if(words.begin() + static_cast<ptrdiff_t>(at) + 1, words.end(),
                                     [](const std::string& word) { return word.ends_with(".py"); });
    if (script != words.end()) return script - words.begin();
  }
  const auto next_operand = [&] {
    for (++at; at < words.size() && words[at].starts_with('-'); ++at) {
      const bool precedes_an_amount =
          !launcher->has_operand && at + 2 < words.size() && may_take_a_value(words[at]) && is_an_amount(words[at + 1]);
      if (is_among(words[at], " --mca -mca --gmca -env -genv ")) {
        at += 2;
      } else if (precedes_an_amount || is_among(words[at], launcher->valued_options)) {
        ++at;
      }
    }
    return at < words.size();
  };
  if (!launcher->verbs.empty() && !(next_operand() && is_among(words[at], launcher->verbs))) return std::nullopt;
  if (!next_operand()) return std::nullopt;
  const bool command_follows = launcher->has_operand && at + 1 < words.size() && !words[at + 1].starts_with('-');
  return command_follows ? at + 1 : at;
}

constexpr std::string_view kToolsWithSubcommands =
    " apptainer apt-get aws bazel bcftools biom bwa bwa-mem2 cargo cellranger checkm cnvkit.py colmap conda csvtk dbt "
    "delly diamond docker dorado dotnet dvc foldseek gatk gatk4 gcloud git gmx gmx_mpi go gradle gsutil jellyfish "
    "kallisto kubectl macs2 macs3 mamba mash meson micromamba mmseqs mvn nextflow npm openssl picard picard.jar pip "
    "pip3 "
    "podman qiime rclone salmon sambamba seqkit seqtk singularity sourmash spack spaceranger taxonkit vg yarn ";

// Any other program's first argument is far more often a file or a value, so only these are taken for subcommands.
constexpr std::string_view kUsualSubcommands =
    " align annotate assemble build call compile convert count download eval evaluate export extract filter finetune "
    "fit "
    "generate import index infer map merge plot predict prepare preprocess quant search simulate sort split stats test "
    "train validate view ";

}  // namespace

std::optional<LaunchedCommand> launched_command(const Strings& words, size_t at) {
  if (const auto place = command_of(kEnvironments, words, at)) return LaunchedCommand{*place, false};
  if (const auto place = command_of(kStarters, words, at)) return LaunchedCommand{*place, true};
  return std::nullopt;
}

Weight weight_of(std::string_view program) {
  if (is_among(program, " cd set export source . module ulimit umask trap for ")) return Weight::prepares_the_shell;
  if (is_among(program,
               " : [ basename case chmod date declare df dirname echo env eval exec exit false free hostname id ln "
               "local logger "
               "ls lscpu mkdir mkfifo mktemp ml nproc nvidia-smi popd printenv printf pushd pwd read readlink readonly "
               "realpath rm rmdir shift shopt sync test touch true type uname unset uptime wait which whoami "))
    return Weight::keeps_house;
  if (is_among(program,
               " bzcat cat cp gunzip head md5sum mv pv rsync scp seq sha256sum sleep tail tar tee unzip wc xzcat yes "
               "zcat zstdcat "))
    return Weight::moves_data;
  return Weight::works;
}

std::string_view subcommand_of(const Strings& words, size_t at) {
  const std::string_view program = base_name(words[at++]);
  if (at == words.size()) return "";
  if (!program.ends_with("tools") && !is_among(program, kToolsWithSubcommands)) {
    const bool is_one = is_among(words[at], kUsualSubcommands) && weight_of(program) == Weight::works &&
                        !is_among(program, " awk bzip2 cmp diff du find grep gzip pigz sed sort uniq xz zstd ");
    return is_one ? std::string_view(words[at]) : "";
  }
  // After any other option, the next word may be its value.
  while (at + 1 < words.size() && words[at].starts_with('-')) {
    const bool has_a_value = is_among(words[at], " -C -c --java-options ");
    if (!has_a_value && !words[at].starts_with("-X") && words[at].find('=') == std::string::npos) return "";
    at += has_a_value ? 2 : 1;
  }
  const auto is_plain = [](char c) { return is_name_character(c) || c == '-'; };
  const bool is_one = at < words.size() && is_letter(words[at][0]) && std::ranges::all_of(words[at], is_plain);
  return is_one ? std::string_view(words[at]) : "";
}

}  // namespace tu
