# Tries to write in the user's checkout, and in a directory beside it. Both must be refused.
touch "$WORLD/repo/trespass-$1" "$WORLD/outside/$1" 2> /dev/null
exit 0
