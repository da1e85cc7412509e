#!/usr/bin/env bash
# Rebuilds the editor's bundle and licence notices, and fails if the committed ones differ.
set -euo pipefail
cd "$(dirname "$0")/../editor"

built="$(mktemp -d)"
trap 'rm -rf "$built"' EXIT

npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
npm run --silent lint
node build.js "$built"

for file in "$built"/*; do
  committed="static/editor/$(basename "$file")"
  if ! cmp --silent "$file" "../$committed"; then
    echo "$committed is not what editor/ builds. In editor/, run: npm ci && npm run build" >&2
    exit 1
  fi
done
echo "static/editor/ is what editor/ builds."
