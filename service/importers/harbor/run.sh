# Runs a Harbor task's test.sh, and hands on the reward that it writes.
# In the image, /tests and /logs/verifier are links into /tmp/harbor, where no submitted file can be.
# The braces make the shell read all of this before any submitted code runs.
{
    top=/tmp/harbor
    mkdir -p $top/logs/verifier $top/logs/agent $top/logs/artifacts && mv .harbor/tests $top/tests || exit
    script=$(cat /tests/test.sh)
    variables=$(cat .harbor/variables)
    rm -rf .harbor
    (eval "$variables" && exec /tests/test.sh)
    status=$?

    doubt=
    [ $status -eq 0 ] || doubt="test.sh ended with status $status, and must end with 0"
    [ "$(cat /tests/test.sh)" = "$script" ] || doubt="test.sh was changed while it ran"
    rm -rf $top/result && mkdir $top/result || kill -KILL $$
    for name in reward.txt reward.json; do
        file=/logs/verifier/$name
        [ -e $file ] || continue
        [ -f $file ] && [ -w $file ] && mv $file $top/result || doubt="test.sh could not have written $file"
    done
    sleep 0.1
    for name in reward.txt reward.json; do
        [ ! -e /logs/verifier/$name ] || doubt="$name was still being written after test.sh ended"
    done
    if [ -n "$doubt" ]; then
        echo "The reward is 0: $doubt."
        echo 0 > $top/result/reward.doubt || kill -KILL $$
    fi
    exit $status
}
