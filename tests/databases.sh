#!/usr/bin/env bash
# Throwaway PostgreSQL and MariaDB servers for the tests, on loopback, with TLS.
# They need Debian's postgresql, mariadb-server, openssl and python3, and keep nothing safe.
#
#   tests/databases.sh start
#   NEW_DATABASE="$PWD/tests/databases.sh new postgres" cargo test --workspace
#   tests/databases.sh stop
#
# `start durable` has both flush every commit, as the benchmark needs. SYNAPSE_TEST_DATABASES names
# their folder, for where the temporary one is in memory or already has servers.
#
# The fault harness has a server to itself, which does keep its data safe: `alone` starts that
# one, `crash` or `halt` ends it, and `resume` starts it again.
set -euo pipefail

home=${SYNAPSE_TEST_DATABASES:-${TMPDIR:-/tmp}/synapse-databases-$UID}
postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort --version-sort | tail -n 1)
PATH=$postgres_bin:$PATH:/usr/sbin

usage() {
  echo "usage: $0 start [durable] | stop | new postgres|mariadb [URL] | reader URL" >&2
  echo "       $0 alone postgres|mariadb PORT | crash | halt | resume" >&2
  exit 2
}

# Neither server will run as root.
unprivileged() {
  if ((UID == 0)); then
    (cd / && setpriv --reuid=nobody --regid=nogroup --clear-groups "$@")
  else
    "$@"
  fi
}

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# Each is its server's client, as the superuser.
postgres_client() {
  psql --no-psqlrc --quiet --host="$home" --port="$(<"$home/postgres.port")" --username=postgres "$@"
}

mariadb_client() {
  mariadb --no-defaults --socket="$home/mariadb.sock" --user=root "$@"
}

postgres_sql() { postgres_client --command="$1"; }
mariadb_sql() { mariadb_client --execute="$1"; }

make_certificates() {
  local key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30)
  unprivileged openssl req -x509 "${key[@]}" -subj "/CN=Synapse test CA" \
    -keyout "$home/ca.key" -out "$home/ca.pem"
  unprivileged openssl req -x509 "${key[@]}" -subj /CN=127.0.0.1 -CA "$home/ca.pem" -CAkey "$home/ca.key" \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE \
    -keyout "$home/server.key" -out "$home/server.pem"
}

# Both take further settings for the server.
run_postgres() {
  unprivileged pg_ctl start --wait --pgdata="$home/postgres" --log="$home/postgres.log" --options="\
    -c port=$(<"$home/postgres.port") -c listen_addresses=127.0.0.1 -c unix_socket_directories=$home \
    -c ssl=on -c ssl_cert_file=$home/server.pem -c ssl_key_file=$home/server.key \
    -c max_connections=300 -c deadlock_timeout=100ms $*"
}

run_mariadb() {
  # A shell in the background would keep our caller's pipes open.
  # A server that starts empties its tmpdir of temporary tables, so no two may share one.
  unprivileged setsid --fork mariadbd --no-defaults --datadir="$home/mariadb" --socket="$home/mariadb.sock" \
    --pid-file="$home/mariadb.pid" --port="$(<"$home/mariadb.port")" --bind-address=127.0.0.1 \
    --ssl-cert="$home/server.pem" --ssl-key="$home/server.key" --skip-name-resolve \
    --max-connections=300 --max-allowed-packet=64M --innodb-buffer-pool-size=512M \
    --tmpdir="$home" --innodb-file-per-table=0 "$@" </dev/null >>"$home/mariadb.log" 2>&1
  for _ in $(seq 300); do
    mariadb_sql "SELECT 1" && break
    sleep 0.2
  done
}

start_postgres() {
  unprivileged initdb --no-sync --pgdata="$home/postgres" --username=postgres --encoding=UTF8 \
    --locale=C --auth-local=trust --auth-host=password
  run_postgres "$@"
  postgres_sql "CREATE ROLE synapse LOGIN PASSWORD 'synapse'"
}

start_mariadb() {
  unprivileged mariadb-install-db --no-defaults --datadir="$home/mariadb" --skip-test-db \
    --tmpdir="$home" --auth-root-authentication-method=normal
  run_mariadb "$@"
  # Root keeps the socket, which only this folder's owner can reach, and loses the network.
  mariadb_sql "DROP USER IF EXISTS root@'127.0.0.1', root@'::1';
    CREATE USER synapse@'127.0.0.1' IDENTIFIED BY 'synapse';
    GRANT ALL ON \`site\\_%\`.* TO synapse@'127.0.0.1'"
}

start_both_unsafely() {
  free_port >"$home/postgres.port"
  start_postgres -c fsync=off -c full_page_writes=off -c autovacuum=off -c wal_level=minimal \
    -c max_wal_senders=0 -c max_wal_size=4GB
  free_port >"$home/mariadb.port"
  start_mariadb --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0 --debug-no-sync
}

start_both_durably() {
  free_port >"$home/postgres.port"
  start_postgres -c shared_buffers=1GB -c max_wal_size=4GB
  free_port >"$home/mariadb.port"
  start_mariadb --innodb-buffer-pool-size=1G --innodb-log-file-size=1G
}

# Shows the logs only if the command fails.
quietly() {
  trap 'tail -n 20 "$home"/*.log >&2' EXIT
  "$@" >>"$home/start.log" 2>&1
  trap - EXIT
}

make_home() {
  shut_down
  if [[ -d $home ]]; then
    # Deleting PostgreSQL's many files can take minutes.
    local old
    old=$(mktemp --directory "$home.XXXXXX")
    mv "$home" "$old"
    rm -rf "$old" &>/dev/null &
  fi
  mkdir --mode=700 "$home"
  if ((UID == 0)); then chown nobody "$home"; fi
  quietly make_certificates
}

start() {
  [[ ${1:-durable} == durable ]] || usage
  make_home
  if (($#)); then quietly start_both_durably; else quietly start_both_unsafely; fi
}

alone() {
  [[ $# == 2 && $1 =~ ^(postgres|mariadb)$ ]] || usage
  make_home
  echo "$2" >"$home/$1.port"
  quietly "start_$1"
}

# Neither gets to write anything more, so each must recover from its log.
crash() {
  if [[ -f $home/mariadb.pid ]]; then
    kill -KILL "$(<"$home/mariadb.pid")"
    rm "$home"/mariadb.{pid,sock}
  fi
  shut_down
}

halt() {
  if [[ -d $home/postgres ]]; then
    unprivileged pg_ctl stop --silent --pgdata="$home/postgres" --mode=fast
  fi
  shut_down
}

resume() {
  if [[ -d $home/postgres ]]; then quietly run_postgres; else quietly run_mariadb; fi
}

shut_down() {
  if [[ -f $home/postgres/postmaster.pid ]]; then
    unprivileged pg_ctl stop --silent --pgdata="$home/postgres" --mode=immediate || true
  fi
  if [[ -S $home/mariadb.sock ]] && mariadb_sql "SHUTDOWN" 2>/dev/null; then
    while [[ -f $home/mariadb.pid ]]; do sleep 0.1; done
  fi
}

stop() {
  shut_down
  rm -rf "$home"
}

# MariaDB has no templates, so a database is dumped the first time that it is copied.
copy_mariadb() {
  local dump=$home/$1.sql login=(--no-defaults --socket="$home/mariadb.sock" --user=root --default-character-set=utf8mb4)
  if [[ ! -f $dump ]]; then
    {
      mariadb "${login[@]}" --skip-column-names --execute="SELECT CONCAT('ALTER DATABASE COLLATE ',
        default_collation_name, ';') FROM information_schema.schemata WHERE schema_name = '$1'"
      mariadb-dump "${login[@]}" --compact --hex-blob "$1"
    } >"$dump.$2"
    mv "$dump.$2" "$dump"
  fi
  mariadb "${login[@]}" "$2" <"$dump"
}

# Prints the URL of a new database, for a login with no rights beyond such databases. It is empty,
# or a copy of the one at the URL given, which must no longer be in use.
new() {
  local name original=${2:-}
  original=${original%%\?*}
  original=${original##*/}
  name=site_$(openssl rand -hex 8)
  case ${1:-} in
    postgres)
      postgres_sql "CREATE DATABASE $name OWNER synapse TEMPLATE ${original:-template1}"
      echo "postgres://synapse:synapse@127.0.0.1:$(<"$home/postgres.port")/$name?sslmode=verify-full&sslrootcert=$home/ca.pem"
      ;;
    mariadb)
      mariadb_sql "CREATE DATABASE $name"
      if [[ $original ]]; then copy_mariadb "$original" "$name"; fi
      echo "mariadb://synapse:synapse@127.0.0.1:$(<"$home/mariadb.port")/$name?ssl-mode=verify_identity&ssl-ca=$home/ca.pem"
      ;;
    *) usage ;;
  esac
}

# Runs the statements in deploy/ on the database at this URL, and prints the name of the new login.
# Its password is `it's read-only`.
reader() {
  local name=${1%%\?*} deploy
  name=${name##*/}
  deploy=$(dirname "$0")/../deploy
  case $1 in
    postgres:*)
      postgres_client -d "$name" -v login="${name}_ro" -v password="it's read-only" \
        -f "$deploy/read-only-login.postgres.sql"
      ;;
    mariadb:*)
      mariadb_client "$name" \
        --init-command="SET @login = '${name}_ro', @host = '127.0.0.1', @password = 'it''s read-only'" \
        <"$deploy/read-only-login.mariadb.sql"
      ;;
    *) usage ;;
  esac
  echo "${name}_ro"
}

case ${1:-} in
  start | stop | new | reader | alone | crash | halt | resume) "$@" ;;
  *) usage ;;
esac
