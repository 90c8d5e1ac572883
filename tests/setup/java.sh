#!/usr/bin/env bash
# Releases of Java ElasticJob, each with the program of tests/java built against it.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=tests/setup/common.bash
source ./common.bash

need javac default-jdk-headless
sources=$(find ../java java.sh -type f -print0 | sort -z | xargs -0 cat | cksum)
for version in 3.0.4 3.0.2 3.0.1; do
  maven_jars "elasticjob-$version" elasticjob.pom.xml "-Delasticjob.version=$version"
  home=$TEST_TOOLS/elasticjob-$version
  if [ "$(cat "$home/.built" 2>/dev/null)" = "$sources" ]; then continue; fi
  echo "Building tests/java against ElasticJob $version"
  rm -rf "$home/classes"
  compile_java "$home" "$home/classes" ../java/interop/*.java
  cp -r ../java/META-INF "$home/classes"
  echo "$sources" >"$home/.built"
done
