# The project's set-up.
sh trespass.sh setup
mkdir -p deps
sleep 0.05
echo 'Signature: 8a477f597d28d172789f06886806bc55' > deps/CACHEDIR.TAG
