#include "graph/cycles.h"
#include "json/json_reader.h"
#include "json/json_text.h"
#include "json/json_writer.h"
#include "record/record_reader.h"
#include "support.h"
#include "task/kind.h"
#include "task/task_reader.h"
#include "text/text.h"

namespace tu {
namespace {

using namespace std::chrono_literals;

TEST(Units, SizesAreBinaryAndNeedAUnit) {
  EXPECT_EQ(parse_size("512M", Bare::refused), 512 * kMiB);
  EXPECT_EQ(parse_size("1.5GiB", Bare::refused), 1536 * kMiB);
  EXPECT_EQ(parse_size("2gb", Bare::refused), 2 * kGiB);
  EXPECT_EQ(parse_size("100", Bare::allowed), 100);
  for (const char* bad : {"100", "-1G", "G", "1Q", "1e30G", "1,5G", "nanG", ""}) {
    EXPECT_THROW(parse_size(bad, Bare::refused), Error) << bad;
  }
}

TEST(Units, DurationsTakeUnitsAndSlurmsClockForms) {
  const std::pair<const char*, Micros> cases[] = {{"90s", 90s},    {"200ms", 200ms},   {"1.5h", 90min},
                                                  {"02:03", 123s}, {"1:02:03", 3723s}, {"2-00:00:01", 48h + 1s},
                                                  {"1m 3s", 63s},  {"7", 7s}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(parse_duration(text, Bare::allowed), expected) << text;
  for (const char* bad : {"7", "-1s", "1:2:3:4", "1x", "1:", "1e30s", "inf", ""}) {
    EXPECT_THROW(parse_duration(bad, Bare::refused), Error) << bad;
  }
}

TEST(Json, AnyBytesSurviveARoundTrip) {
  Dice dice(1);
  JsonParser parser;
  const std::vector<std::string> pieces{"\xEE\xBE\x80", "\xEE\xBF\xBF", "\xC3\xA9", "\xF0\x9F\x98\x80",
                                        "\xED\xA0\x80", "\\u",          "\"",       "\xC2\x9B"};
  for (int round = 0; round < 3000; ++round) {
    std::string bytes;
    for (size_t left = dice.below(8); left > 0; --left) {
      bytes +=
          dice.below(2) == 0 ? pieces[dice.below(pieces.size())] : std::string(1, static_cast<char>(dice.below(256)));
    }
    std::string json;
    append_json_string(json, bytes);
    ASSERT_EQ(parser.parse(json).string(), bytes) << json;
  }
}

TEST(Json, RawLatin1AndPythonsEscapesGiveTheByte) {
  JsonParser parser;
  EXPECT_EQ(parser.parse("\"caf\xE9\"").string(), "caf\xE9");
  EXPECT_EQ(parser.parse(R"("caf\udce9 \ud83d\udc80")").string(), "caf\xE9 \xF0\x9F\x92\x80");
}

TEST(Json, AnErrorInAFileNamesItsLine) {
  JsonParser parser;
  EXPECT_TRUE(
      error_of([&] { parser.parse_file("{\n\"a\": [],\n\"b\": [1 2],\n\"c\": []}", "f"); }).starts_with("f:3:"));
  EXPECT_TRUE(error_of([&] { parser.parse_file("{\n\"a\": tru\n}", "f"); }).starts_with("f:2:"));
}

TEST(Json, SettingAMemberLeavesTheOthersAsWritten) {
  EXPECT_EQ(with_member(R"({"n": 4e7, "x":{"deps":1}, "deps": [1,2] })", "deps", "[]"),
            R"({"n": 4e7, "x":{"deps":1}, "deps": [] })");
  EXPECT_EQ(with_member(R"({"a":"}"})", "b", "1"), R"({"a":"}","b":1})");
}

TEST(Text, ControlsAndStrayBytesAreShownAsEscapes) {
  EXPECT_EQ(printable("a\033[1m\n\xE9\xC3\xA9"), "a\\x1b[1m\\n\\xe9\xC3\xA9");
}

TEST(Kind, LooksPastShellsAndInterpreters) {
  EXPECT_EQ(default_kind({{"/usr/bin/bwa", "mem"}}), "bwa mem");
  EXPECT_EQ(default_kind({{"python3.11", "-u", "src/train.py", "-c", "x"}}), "train.py");
  EXPECT_EQ(default_kind({{"python", "-m", "pytest"}}), "pytest");
  EXPECT_EQ(default_kind({{"python", "-c", "print(1)"}}), "python");
  EXPECT_EQ(default_kind({{"env", "A=1", "bash", "-ec", "cd x && B=2 gzip f | wc"}}), "gzip");
  EXPECT_EQ(default_kind({{"sort big >out"}, true}), "sort");
}

TEST(Tasks, TheKindLooksPastContainersAndEnvironments) {
  for (const char* launcher :
       {"apptainer exec --nv -B /data x.sif", "singularity -q run --pwd=/w docker://x", "docker run --rm -v a:b image",
        "conda run -n ml --live-stream", "pixi run -e gpu", "uv run --with torch", "env A=1 micromamba run -p ./env"}) {
    EXPECT_EQ(default_kind({{std::string(launcher) + " python train.py -n 3"}, true}), "train.py") << launcher;
  }
  EXPECT_EQ(default_kind({{"apptainer", "run", "images/fold.sif", "--in", "x"}}), "fold.sif");
  EXPECT_EQ(default_kind({{"conda", "install", "numpy"}}), "conda install");
  EXPECT_EQ(default_kind({{"conda activate ml && bwa mem"}, true}), "bwa mem");
}

TEST(Kind, IsTheProgramThatDoesTheWorkWithItsSubcommand) {
  struct Case {
    const char* script;
    const char* kind;
    const char* first_program;
  };
  for (const auto& [script, kind, first_program] :
       std::vector<Case>{{"samtools sort -@4 a.bam", "samtools sort", "samtools"},
                         {"/opt/bin/bcftools call -m", "bcftools call", "bcftools"},
                         {"gatk --java-options -Xmx4g HaplotypeCaller -I a", "gatk HaplotypeCaller", "gatk"},
                         {"java -Xmx4g -jar /opt/picard.jar MarkDuplicates I=a", "picard.jar MarkDuplicates", "java"},
                         {"python main.py train --lr 1", "main.py train", "main.py"},
                         {"vcftools --vcf a --freq", "vcftools", "vcftools"},
                         {"samtools a.bam", "samtools", "samtools"},
                         {"./process alpha out", "process", "process"},
                         {"gzip index", "gzip", "gzip"},
                         {"echo test", "echo", "echo"},
                         {"srun --exclusive -N1 -n 4 -p gpu --mem 4G -t 1:00:00 ./prog 1", "prog", "srun"},
                         {"srun -c $CPUS apptainer exec x.sif bwa index r", "bwa index", "srun"},
                         {"mpirun -np 4 --mca btl self --bind-to core ./solve", "solve", "mpirun"},
                         {"torchrun --nproc_per_node gpu train.py", "train.py", "torchrun"},
                         {"python -m torch.distributed.run --standalone train.py", "train.py", "torch.distributed.run"},
                         {"taskset -c 0-3 timeout -s KILL 1h ./prog", "prog", "taskset"},
                         {"srun 3dDeconvolve.sh x", "3dDeconvolve.sh", "srun"},
                         {"echo start $(date) now >&2; mkdir -p out && ./prog", "prog", "echo"},
                         {"# don't\nif [[ -e a && b ]]; then echo a; else echo b; fi 2>&1\n./prog", "prog", "echo"},
                         {"n=$((1 + i)); a=(x y); b=$(basename c)\n./prog \\\n -v", "prog", "basename"},
                         {"cat >settings <<'END'\nsome words\nEND\n./prog", "prog", "cat"},
                         {"zcat a.gz | bwa mem r - | samtools sort", "bwa mem", "zcat"},
                         {"date; wc -l a; cat b", "wc", "date"},
                         {"echo a; date", "echo", "echo"},
                         {"mpirun -np 4 $HOME/bin/solver in.dat", "solver", "mpirun"},
                         {"srun -N1 $PROG in.dat", "$PROG", "srun"},
                         {"srun --mem 1.5G ./prog", "prog", "srun"},
                         {"conda run -n e 7z x a.7z", "7z", "7z"},
                         {"accelerate launch --dynamo_backend no train.py", "train.py", "accelerate"},
                         {"eval \"$(conda shell.bash hook)\"; conda activate x; python --version; python train.py",
                          "train.py", "eval"},
                         {"S=$(sed -n 3p list); bwa mem $S", "bwa mem", "sed"},
                         {"out=$(python train.py); echo $out", "train.py", "train.py"},
                         {"log() { echo \"$@\"; }; log start; ./prog", "prog", "echo"},
                         {"tar czf a.tgz a && md5sum a.tgz", "tar", "tar"},
                         {"cd a", "sh", "sh"}}) {
    const MainProgram program = main_program({{script}, true});
    EXPECT_EQ(program.kind(), kind) << script;
    EXPECT_EQ(program.first_program, first_program) << script;
  }
}

TEST(Tasks, AWrongValueIsNamedWithItsKey) {
  JsonParser parser;
  EXPECT_EQ(error_of([&] { parse_task(parser.parse(R"({"name":"a","mem":8})")); }).substr(0, 22),
            "\"mem\": '8' has no unit");
  EXPECT_EQ(error_of([&] { parse_task(parser.parse(R"({"name":"a","deps":"b"})")); }).substr(0, 25),
            "\"deps\": expected an array");
}

TEST(Records, ReadBackAsWritten) {
  const std::string line =
      R"({"v":1,"id":"i","run":"r","parent":"p","name":"n","kind":"k","deps":["d"],"cmd":["c"],"attempt":2,)"
      R"("categories":{"a":"b"},"numerics":{"x":1.5},"spec":"s","status":"oom","exit":1,"signal":9,)"
      R"("error":{"type":"t","message":"m"},"host":"h","ip":"1.2.3.4","pid":5,"worker":"w","slurm_id":"7_1","rank":0,)"
      R"("cpus":[0],"gpus":["0"],"start_us":1,"wall_us":2,"wait_us":3,"noted_us":9,"user_us":4,"sys_us":5,"read_bytes":6,)"
      R"("write_bytes":7,"mem_bytes":8,"mem_method":"pss","requested":{"cpus":1,"gpus":1,"mem_bytes":2,"time_us":3,)"
      R"("mem_limit_bytes":4,"timeout_us":5,"nodes":1,"ranks":2},"samples":[[1,2,3]],)"
      R"("events":[{"name":"e","start_us":1,"wall_us":1}]})"
      "\n";
  JsonParser parser;
  std::string again;
  append_record(again, parse_record(parser.parse(line)));
  EXPECT_EQ(again, line);
}

TEST(Cycles, EachCyclicComponentHasOneRealWalk) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Node size = 1 + dice.below(12);
    Edges edges;
    std::vector<std::vector<bool>> reaches(size, std::vector<bool>(size));
    for (size_t left = dice.below(2 * size); left > 0; --left) edges.push_back({dice.below(size), dice.below(size)});
    for (const Edge& edge : edges) reaches[edge.from][edge.to] = true;
    const auto is_edge = reaches;
    for (Node via = 0; via < size; ++via) {
      for (Node a = 0; a < size; ++a) {
        for (Node b = 0; b < size; ++b) reaches[a][b] = reaches[a][b] || (reaches[a][via] && reaches[via][b]);
      }
    }
    std::vector<Node> expected_starts;
    for (Node node = 0; node < size; ++node) {
      Node lowest = 0;
      while (lowest < node && !(reaches[node][lowest] && reaches[lowest][node])) ++lowest;
      if (lowest == node && reaches[node][node]) expected_starts.push_back(node);
    }

    const Adjacency graph(size, edges);
    const Groups walks = closed_walks(graph, strong_components(graph, topological_order(graph)));
    ASSERT_EQ(walks.size(), expected_starts.size()) << seed;
    for (size_t i = 0; i < walks.size(); ++i) {
      ASSERT_EQ(walks[i][0], expected_starts[i]) << seed;
      for (size_t step = 0; step < walks[i].size(); ++step) {
        ASSERT_TRUE(is_edge[walks[i][step]][walks[i][(step + 1) % walks[i].size()]]) << seed;
      }
    }
  }
}

}  // namespace
}  // namespace tu
