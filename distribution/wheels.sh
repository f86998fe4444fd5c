# The part of `dev` that makes and tests wheels. The manylinux one takes its compiler and LLVM from conda-forge.
# shellcheck shell=bash disable=SC2154

need_manylinux_toolchain() {
  local folder=$build/manylinux/toolchain wanted=$root/requirements/manylinux.txt
  cmp -s "$wanted" "$folder/installed.txt" && return
  say "installing requirements/manylinux.txt"
  create_conda_environment "$folder" --file "$wanted"
  # This GCC would write its own folder into the library path of all that it links.
  sed -i 's/%{!static:-rpath [^}]*}//' "$folder"/lib/gcc/*/*/specs
  # The wheel uses glibc's iconv, which this header would hide.
  rm -f "$folder/include/iconv.h"
  cp "$wanted" "$folder/installed.txt"
}

# GCC's and Linux's packages lack their licences' texts, which others in the toolchain have.
missing_licenses() {
  local toolchain=$1 folder=$build/manylinux/licenses
  python3 distribution/collect_licenses.py "$folder" "binutils=$toolchain/bin/$triple-ld.bfd"
  printf '%s;' "gcc=$toolchain/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION" "gcc=$folder/binutils/COPYING3"
  # The LGPL is a supplement to the GPL.
  printf '%s;' "elfutils=$folder/binutils/COPYING3"
  echo "linux-headers=$folder/binutils/COPYING"
}

wheel() {
  [[ $(uname -sm) == "Linux x86_64" ]] || {
    say "the manylinux wheel is built on Linux for x86_64; \`pip wheel .\` makes one for this machine"
    exit 1
  }
  need_environment wheel
  need_manylinux_toolchain
  local toolchain=$build/manylinux/toolchain triple=x86_64-conda-linux-gnu untagged=$build/manylinux/untagged
  local -x PATH=$build/wheel/bin:$PATH
  rm -rf "$untagged" "$build/dist"
  # An isolated build could not keep its objects for the next one.
  CC=$toolchain/bin/$triple-gcc CXX=$toolchain/bin/$triple-g++ LDFLAGS="-static-libstdc++ -static-libgcc" \
    pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$untagged" "$root" \
    --config-settings build-dir="$build/manylinux/cmake" \
    --config-settings cmake.define.TORCHLEAK_SYSTEM_LIBRARIES=OFF \
    --config-settings cmake.define.TORCHLEAK_CUDA_HEADERS=pypi \
    --config-settings cmake.define.TORCHLEAK_ELFUTILS="$toolchain" \
    --config-settings cmake.define.TORCHLEAK_LLVM_CONFIG="$toolchain/bin/llvm-config" \
    --config-settings cmake.define.TORCHLEAK_DOWNLOAD_DIR="$build/downloads" \
    --config-settings cmake.define.TORCHLEAK_EXTRA_LICENSES="$(missing_licenses "$toolchain")" >&2
  # It refuses the tag if anything needs a newer system.
  auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$build/dist" "$untagged"/*.whl
  ls "$build"/dist/*.whl
}

# Runs tests/install on WHEEL and on the ordinary build. Further arguments go to pytest.
test_installations() {
  has_command git || install git
  need_environment torch
  need_environment install
  TORCHLEAK_WHEEL=$1 "$build/install/bin/pytest" --quiet "${@:2}" tests/install
}

test_wheel() {
  local folder=$build/prebuilt-wheel
  configure "$build"
  cmake --build "$build" --parallel "$jobs" --target portable
  need_environment wheel
  rm -rf "$folder"
  "$build/wheel/bin/pip" wheel --quiet --no-deps --no-build-isolation --wheel-dir "$folder" "$root" \
    --config-settings cmake.source-dir=tests/install/prebuilt --config-settings cmake.define.BUILD_FOLDER="$build"
  test_installations "$folder"/*.whl --ignore tests/install/test_from_source.py \
    --ignore tests/install/test_pythons.py
}

test_install() {
  configure "$build"
  cmake --build "$build" --parallel "$jobs" --target torchleak
  wheel
  need_old_torch 2.0
  need_newest_python
  create_conda_environment "$build/conda-libraries" cli11 libiconv
  test_installations "$build"/dist/*.whl --durations 3
}
