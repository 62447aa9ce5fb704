#!/usr/bin/env bash
# Takes the example shop through two loads with a late change: demo.sh GRANARY NEW_FOLDER
set -euo pipefail
binary=$(realpath "$1")
folder=$2

say() { printf '\n== %s\n\n' "$1"; }

granary() {
  local word shown=granary
  for word in "$@"; do
    if [[ $word == *" "* ]]; then shown+=" \"$word\""; else shown+=" $word"; fi
  done
  printf '$ %s\n' "$shown"
  "$binary" "$@"
  echo
}

say "A few CSV files become a star: two dimensions, a calendar, a fact and a mart."
granary init "$folder" --example shop
cd "$folder"
granary run --now 2024-04-01
granary query "from mart.revenue_by_city order by revenue desc"

say "One sale failed a check. It was set aside, and the others loaded."
granary query "select reason, location from meta.quarantine"

say "Late news: Ada moved from Oslo to Lisbon back on 10 February."
echo '$ cp -r late/. data/'
cp -r late/. data/
granary run --now 2024-04-02

say "Her history is corrected, and her later sales have moved with her. No model says how."
granary query "select city, valid_from, valid_to, is_current from dw.dim_customer where name = 'Ada' order by 2"
granary query "from mart.revenue_by_city order by revenue desc"

say "The incremental result is what a build from scratch gives."
granary verify
echo "The project is in $folder: start with its granary.yml."
