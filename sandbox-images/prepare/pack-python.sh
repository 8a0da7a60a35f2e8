# Copies this image's Python to $1 with its loader and libraries, so that it runs in any other image.
set -e
library=$(python3 -c 'import os; print(os.path.dirname(os.__file__))')
mkdir -p "$1/bin" "$1/lib"
cp -L /usr/bin/python3 "$1/bin/python3"
cp -a "$library" "$1/lib/"
ldd /usr/bin/python3 "$library"/lib-dynload/*.so | awk '$2 == "=>" && $3 ~ /^\// { print $3 }' | sort -u | xargs cp -L -t "$1/lib"
cp -L "$(ldd /usr/bin/python3 | awk '$1 ~ /^\// { print $1 }')" "$1/lib/ld.so"
