set -e
test "$(printf 'oak\nelm\n' | sh distinct.sh)" = 2
test "$(printf 'Oak\nelm\noak\nash\n' | sh distinct.sh)" = 3
