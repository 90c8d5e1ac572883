# Sourced by the scripts that install what the tests and linters need.

# Downloads go here, outside the checkout, so that `cargo clean` keeps them. The harness looks here too.
TEST_TOOLS=${TEST_TOOLS:-$HOME/.cache/elasticjob-tests}
export TEST_TOOLS

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# apt_install PACKAGE...: installs Debian packages, or says which to install and fails.
apt_install() {
  if ! command -v apt-get >/dev/null || ! as_root true; then
    echo "Install these, or your system's equivalents, and run this again: $*" >&2
    return 1
  fi
  echo "Installing $*"
  as_root apt-get -qq -o DPkg::Lock::Timeout=300 update
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@" >/dev/null
}

# need COMMAND PACKAGE...: installs the packages unless the command is on the PATH.
need() {
  command -v "$1" >/dev/null || apt_install "${@:2}"
}

# maven_jars NAME POM [MAVEN_OPTION...]: puts a pom's dependencies into $TEST_TOOLS/NAME, once.
maven_jars() {
  local jars=$TEST_TOOLS/$1 wanted
  wanted="$(cksum <"$2") ${*:3}"
  if [ "$(cat "$jars/.installed" 2>/dev/null)" = "$wanted" ]; then return; fi
  need mvn maven
  echo "Installing $1 into $TEST_TOOLS"
  rm -rf "$jars"
  mvn --batch-mode --quiet --file "$2" "${@:3}" -DoutputDirectory="$jars" -DincludeScope=runtime \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
  echo "$wanted" >"$jars/.installed"
}

# compile_java JARS CLASSES SOURCE...: compiles against a folder of jars, with warnings denied.
compile_java() {
  # The jars name annotations and files that they do not ship, which is what these two lints find.
  javac -J-XX:TieredStopAtLevel=1 -Xlint:all,-classfile,-path -Werror -proc:none -encoding UTF-8 \
    -cp "$1/*" -d "$2" "${@:3}"
}
