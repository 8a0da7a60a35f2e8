# Prints the path of the first Python on PATH that can run the supervisor, or nothing.
for name in python3 python; do
    "$name" -B -c 'import ctypes, json, select, sys; assert sys.version_info >= (3, 8); print(sys.executable)' 2>/dev/null && break
done
exit 0
