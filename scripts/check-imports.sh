#!/usr/bin/env bash
# Fails on a circle of imports, or on an import against the order of the layers.
set -euo pipefail

depcruise core lambda cli lib

# dependency-cruiser counts a subfolder as part of its parent, so tsort looks for circles between the two.
# `lib` is left out: as in the CDK, `lib/private` uses the public types of the constructs that it implements.
depcruise core lambda cli --include-only '^(core|lambda|cli)/' --output-type text |
  sed -E 's|/[^/]* → | |; s|/[^/]*$||' |
  tsort >/dev/null
