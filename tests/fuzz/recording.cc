// An input is a recording, which is read and sorted as a replay does. Few mutations would pass its
// checksums, so an input without the signature is a sequence of chunks, and is sealed first.

#include <cstring>

#include "sim/recording/recorder.h"
#include "sim/recording/script.h"
#include "sim/setup/defaults.h"
#include "tests/fuzz/fuzzer.h"

namespace skerry::fuzz {
namespace {

using namespace sim::recording;
using fuzz::Bytes;
using sim::Picos;

constexpr std::byte kSignatureStart{0x89};

// What an unsealed chunk starts with.
struct [[gnu::packed]] Head {
  std::uint8_t kind;
  std::uint64_t until;
};

void RecordOneOfEach(const sim::FabricOptions& options, const std::string& path) {
  Recorder recorder =
      Recorder::Begin(File::Create(path).value(), options, sim::IdentitiesOf(options), "rtl")
          .value();
  const Bytes payload(16, std::byte{0x5A});
  Picos now{0};
  for (const Body& body : std::vector<Body>{
           RegisterRecord{true, 0x40, 1}, DmaRecord{.address = 0x1000, .data = payload},
           DmaRecord{.outcome = sim::DmaEvent::Outcome::kUnmapped},
           FateRecord{{.flipped_bit = 3, .duplicates = 1, .delay = sim::Time{50}}},
           FrameRecord{.bytes = payload}, MacRecord{}, NoteRecord{}, PinsRecord{1, 2}}) {
    now += Picos{40'000};
    recorder.Add(now, 1, now, body);
    if (std::holds_alternative<FateRecord>(body)) {
      recorder.Pause(now, /*quiet=*/true);
    }
  }
  recorder.Close(now, "it failed").value();
}

Bytes Unseal(const std::string& path) {
  ChunkReader reader = ChunkReader::Begin(File::Open(path).value()).value();
  std::vector<Bytes> pieces;
  while (const std::optional<Chunk> chunk = reader.Next().value()) {
    const Head head{static_cast<std::uint8_t>(chunk->kind),
                    static_cast<std::uint64_t>(chunk->until.count())};
    Bytes& piece = pieces.emplace_back(sizeof head);
    std::memcpy(piece.data(), &head, sizeof head);
    piece.insert(piece.end(), chunk->contents.begin(), chunk->contents.end());
  }
  return Join(pieces);
}

void Seal(View input, const std::string& path) {
  ChunkWriter writer(File::Create(path).value());
  for (const Bytes& piece : Split(input)) {
    if (Head head{}; piece.size() >= sizeof head) {
      std::memcpy(&head, piece.data(), sizeof head);
      const Picos until{static_cast<std::int64_t>(head.until)};
      writer.Write(Chunk::Kind{head.kind}, until, View(piece).subspan(sizeof head)).value();
    }
  }
}

Result<void> Read(const std::string& path) {
  const std::shared_ptr<File> file = File::Open(path).value();
  SKERRY_ASSIGN_OR_RETURN(Reader whole, Reader::Begin(file));
  for (bool more = true; more;) {
    SKERRY_ASSIGN_OR_RETURN(const auto batch, whole.Next());
    more = batch != nullptr;
  }
  Script script(Reader::Begin(file).value(), whole.until());
  Require(script.Cover(whole.until()).ok(), "what was read once can be read again");
  return {};
}

}  // namespace

std::vector<Bytes> Seeds() {
  sim::FabricOptions switched;
  switched.nics = 3;
  switched.outside_ports = 1;
  sim::FabricOptions trunked;
  trunked.switches = {{"left"}, {"right", sim::SwitchOptions{.buffer_bytes = 1 << 20}}};
  trunked.trunks = {{"left", "right"}};

  std::vector<Bytes> seeds;
  for (const sim::FabricOptions& options : {sim::FabricOptions{}, switched, trunked}) {
    const MemoryFile file;
    RecordOneOfEach(options, file.path());
    Read(file.path()).value();
    seeds.push_back(ReadFile(file.path()));
    seeds.push_back(Unseal(file.path()));
  }
  return seeds;
}

void Try(View input) {
  const MemoryFile file(input);
  if (!input.empty() && input.front() != kSignatureStart) {
    Seal(input, file.path());
  }
  if (const Result<void> read = Read(file.path()); !read) {
    Require(read.error().message().find(file.path()) != std::string::npos,
            "an error names its file");
  }
}

}  // namespace skerry::fuzz
