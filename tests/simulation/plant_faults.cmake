# Copies ORIGINAL to OUTPUT with faults, each of which acts only when GRANARY_SABOTAGE names it.
file(READ ${ORIGINAL} code)

function(plant fault before action)
  string(FIND "${code}" "${before}" first)
  string(FIND "${code}" "${before}" last REVERSE)
  if(first EQUAL -1 OR NOT first EQUAL last)
    message(FATAL_ERROR "The fault ${fault} no longer applies: ${ORIGINAL} must hold `${before}` exactly once")
  endif()
  string(REPLACE "${before}" "if (sabotaged(\"${fault}\")) { ${action} }\n    ${before}" code "${code}")
  set(code "${code}" PARENT_SCOPE)
endfunction()

plant(ignore-old-images "for (sql::Field& field : fields) field.value = sql::typed_col("
      "rows = feed.changes.filter(sql::infix(col(sign_column), \">\", sql::integer(0))).project(fields);")
plant(mark-no-left-rows "const Rel changed = stored_changes(dependency.core," "return {};")
plant(group-new-state-only "return either({now, matching(evaluator_.before(rel)," "return now;")

file(WRITE ${OUTPUT} [[
#include <cstdlib>
#include <string_view>

static bool sabotaged(std::string_view fault) {
  const char* chosen = std::getenv("GRANARY_SABOTAGE");
  return chosen != nullptr && fault == chosen;
}

]] "${code}")
