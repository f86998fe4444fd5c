#!/usr/bin/env bash
# The steps of action.yml. Inputs come in variables, and are never run as shell text.
set -euo pipefail

wheels=$RUNNER_TEMP/torchleak-wheel
environment=$RUNNER_TEMP/torchleak

# Fills the array `words` from TEXT, minding quotes and expanding nothing.
split() {
  local lines
  lines=$(xargs --no-run-if-empty printf '%s\n' <<<"$1")
  mapfile -t words < <(printf '%s' "$lines")
}

# The key hashes the source, since the action's reference may be a branch.
name_wheel() {
  local sum
  sum=$(cd "$GITHUB_ACTION_PATH" && find . \( -path './.*' -o -path ./build -o -name __pycache__ \) -prune \
    -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
  printf '%s\n' "key=torchleak-wheel-${sum:0:32}" "folder=$wheels" >>"$GITHUB_OUTPUT"
}

build_wheel() {
  local wheel
  wheel=$("$GITHUB_ACTION_PATH/dev" wheel)
  install -D --target-directory "$wheels" "$wheel"
}

install_package() {
  local package=("$INPUT_PACKAGE")
  [[ -n $INPUT_PACKAGE ]] || package=("$wheels"/*.whl)
  python3 -m venv --clear "$environment"
  "$environment/bin/pip" install --quiet -- "${package[@]}"
}

check() {
  local words command=("$environment/bin/torchleak" check) paths
  split "$INPUT_ARGS"
  command+=("${words[@]}")
  split "$INPUT_PATHS"
  paths=("${words[@]}")
  if [[ -n $INPUT_SARIF_FILE ]]; then
    mkdir -p -- "$(dirname -- "$INPUT_SARIF_FILE")"
    # The annotations come next, and their status is the step's.
    "${command[@]}" --format sarif --output="$INPUT_SARIF_FILE" -- "${paths[@]}" || (($? == 1))
  fi
  "${command[@]}" --format github -- "${paths[@]}"
}

case $1 in
  name) name_wheel ;;
  build) build_wheel ;;
  install) install_package ;;
  check) check ;;
  *) exit 2 ;;
esac
