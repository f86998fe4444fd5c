# The part of `dev` for builds that CI has no time for: ThreadSanitizer and libFuzzer.
# shellcheck shell=bash disable=SC2154

test_threads() {
  local folder=$build/threads
  configure "$build"
  cmake --build "$build" --parallel "$jobs" --target torchleak-clang
  configure "$folder" -DTORCHLEAK_SANITIZE_THREADS=ON -DTORCHLEAK_BUILD_WORKER=OFF -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_FLAGS=-O1
  cmake --build "$folder" --parallel "$jobs" --target torchleak unit_tests
  need_environment test
  local -x TSAN_OPTIONS=halt_on_error=1 TORCHLEAK=$folder/bin/torchleak
  local -x TORCHLEAK_WORKER=$build/libexec/torchleak/torchleak-clang
  "$folder/bin/unit_tests" --gtest_brief=1
  "$build/test/bin/pytest" --quiet --numprocesses "$jobs" tests/lsp tests/cli/test_cache.py
}

# Each target's inputs stay in build/fuzz/inputs, where the next run goes on from them.
fuzz() {
  local folder=$build/fuzz
  configure "$build"
  compgen -G '/usr/lib/llvm-22/lib/clang/22/lib/*/libclang_rt.fuzzer*' >/dev/null || install libclang-rt-22-dev
  configure "$folder" -DTORCHLEAK_FUZZ=ON -DTORCHLEAK_SANITIZE=ON -DTORCHLEAK_BUILD_WORKER=OFF \
    -DTORCHLEAK_BUILD_TESTS=OFF -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1 -DCMAKE_C_FLAGS="-O1 -fsanitize=address"
  cmake --build "$folder" --parallel "$jobs" --target fuzzers
  cmake --build "$build" --parallel "$jobs" --target torchleak
  python3 tests/fuzz/run.py "$folder" "$build/bin/torchleak" "$1"
}
