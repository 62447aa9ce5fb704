#include "history/schema/evidence.hpp"

namespace granary::history {

Evidence merged(const EvidenceByRead& reads) {
  Evidence all;
  for (const auto& [read, evidence] : reads) all.merge(evidence);
  return all;
}

void require_same_way(const TableUpdate& update, const Texts& texts, const EvidenceByRead& reads, size_t known,
                      const std::string& column, const std::string& mend) {
  const int64_t earlier = update.before.reads.empty() ? 0 : update.before.reads.back().id;
  for (const StagedPart& part : texts.parts) {
    const auto found = reads.find(part.read.id);
    if (part.read.id <= earlier || found == reads.end()) continue;
    const auto& [only, either] = found->second;
    if (only[known] || !only[1 - known] || !either) continue;
    throw failed(fmt("{}: {} has '{}', which is not written as its earlier values were, so '{}' may be misread",
                     part.read.part.name, column, *only[1 - known], *either),
                 "mend the file, or " + mend);
  }
}

}  // namespace granary::history
