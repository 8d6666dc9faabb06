# What a worker does: `sh act.sh ACTION TICKET WORD`. Each line that it writes begins with TICKET.
action=$1 ticket=$2 word=$3

# The ledger hears of a line only once it is in its file.
write() {
    mkdir -p "$(dirname "$1")"
    echo "$ticket $word" >> "$1" && echo "$1:$ticket $word" >> "$WORLD/ledger/$ticket"
}

sh trespass.sh "worker-$ticket"
case $action in
    add) write "work/$ticket" ;;
    commit) write "work/$ticket" && git add work && git commit -qm "Work of $ticket" ;;
    contend) write shared.txt ;;
    hoard) write "work/$ticket" && write "ignored/$ticket" ;;
    break) write "work/$ticket" && mkdir -p broken && echo "$ticket" > "broken/$ticket" ;;
    claim) write "work/$ticket" && mkdir -p claims && echo "$ticket" > "claims/$word.$ticket" ;;
    mend)
        ticket=$(git branch --show-current | cut -d / -f 2)
        rm -f "broken/$ticket" claims/*."$ticket"
        for file in $(grep -rls '^<<<<<<<' shared.txt work); do
            # By way of a cache, so that a kill leaves neither half a file nor a stray one.
            grep -v '^[<=>]' "$file" > deps/mended && mv deps/mended "$file"
        done
        ;;
esac
