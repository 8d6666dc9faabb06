# The project's check. Two claims to one word pass alone, and fail together.
sh trespass.sh check
sleep 0.05
if [ ! -f deps/CACHEDIR.TAG ]; then
    echo "The set-up has not run."
    exit 1
fi
if [ -n "$(ls broken 2> /dev/null; ls claims 2> /dev/null | cut -d . -f 1 | uniq -d)" ]; then
    echo "[[run sh act.sh mend]]"
    exit 1
fi
