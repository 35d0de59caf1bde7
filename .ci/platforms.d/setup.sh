# The other platforms, and how to get their standard libraries on Debian or Ubuntu for x86-64.

ARM=aarch64-unknown-linux-gnu
POWERPC=powerpc-unknown-linux-gnu
WASM=wasm32-unknown-unknown
WINDOWS=x86_64-pc-windows-gnu
MACOS=aarch64-apple-darwin

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_POWERPC_UNKNOWN_LINUX_GNU_LINKER=powerpc-linux-gnu-gcc
ON_ARM="qemu-aarch64 -L /usr/aarch64-linux-gnu"
ON_POWERPC="qemu-ppc -L /usr/powerpc-linux-gnu"

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/warstep-platforms
# The newest compiler on conda-forge, and the one that built the modules of rules version 1.
CONDA_RUST_VERSION=1.96.0
TOOLCHAIN=$CACHE/$CONDA_RUST_VERSION
# The command that runs Cargo for a target that add_target has added.
CROSS_CARGO=(cargo)
CROSS_OPTIONS=()

# With micromamba, other targets are built by conda-forge's toolchain, so that a machine whose
# rustup cannot download works too.
add_target() {
  if command -v micromamba >/dev/null; then
    install_conda_toolchain
    CROSS_CARGO=(env "PATH=$TOOLCHAIN/bin:$PATH" cargo)
    CROSS_OPTIONS=(--ignore-rust-version)
    [ -d "$TOOLCHAIN/lib/rustlib/$1" ] || build_std "$1"
  else
    rustup target add "$1"
  fi
}

install_conda_toolchain() {
  [ -d "$TOOLCHAIN/lib/rustlib/src" ] || micromamba create -qy -p "$TOOLCHAIN" -c conda-forge \
    {rust,rust-src,rust-std-$WASM,rust-std-$MACOS}=$CONDA_RUST_VERSION
}

build_std() {
  local crate=$CACHE/empty
  mkdir -p "$crate/src"
  touch "$crate/src/lib.rs"
  printf '[package]\nname = "empty"\nedition = "2024"\n' >"$crate/Cargo.toml"
  RUSTC_BOOTSTRAP=1 CARGO_PROFILE_RELEASE_OPT_LEVEL=1 "${CROSS_CARGO[@]}" build -q --release \
    --target "$1" -Zbuild-std=std,panic_abort --manifest-path "$crate/Cargo.toml" \
    --target-dir "$crate/target"
  mkdir -p "$TOOLCHAIN/lib/rustlib/$1/lib"
  mv "$crate/target/$1"/release/deps/*.{rlib,rmeta} "$TOOLCHAIN/lib/rustlib/$1/lib"
}
