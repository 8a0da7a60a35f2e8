# Makes the workdir, $1, with what an earlier setup left there.
set -e
mkdir -p "$1"
[ ! -e /.proctor/sources.json ] || rm /.proctor/sources.json
if [ -d /.proctor/seed ]; then
    cp -a /.proctor/seed/. "$1"
    rm -rf /.proctor/seed
fi
