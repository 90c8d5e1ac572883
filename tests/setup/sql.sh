#!/usr/bin/env bash
# PostgreSQL and MariaDB for the history, and the Java program that writes to the same tables.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=tests/setup/common.bash
source ./common.bash

# The tests start servers of their own, so no system service is wanted.
if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
  apt_install postgresql-common
  as_root sed -i 's/^#\? *create_main_cluster.*/create_main_cluster = false/' \
    /etc/postgresql-common/createcluster.conf
  apt_install postgresql
fi
# The core packages hold the programs and no service.
need mariadb-install-db mariadb-server-core
need my_print_defaults mariadb-client-core

bash ./java.sh
maven_jars jdbc jdbc.pom.xml
home=$TEST_TOOLS/jdbc
sources=$(cat ../java/tracing/*.java | cksum)
if [ "$(cat "$home/.built" 2>/dev/null)" != "$sources" ]; then
  compile_java "$TEST_TOOLS/elasticjob-3.0.4" "$home/classes" ../java/tracing/*.java
  echo "$sources" >"$home/.built"
fi
