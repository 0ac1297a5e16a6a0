#!/usr/bin/env bash
# Builds a wheel of gensim, which `--preset paper` needs, into the folder given. It needs g++.
# gensim has no wheel for Python 3.14, and the C files in its source release are too old to compile there.
set -euo pipefail
mkdir -p "$1"
wheels=$(realpath "$1")
pin=$(grep '^gensim==' "$(dirname "$0")/../constraints.txt")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python -m pip download --quiet --no-deps --no-binary gensim "$pin"
tar --extract --strip-components 1 --file gensim-*.tar.gz
# Without these files, the build has Cython write them afresh.
find gensim \( -name '*.c' -o -name '*.cpp' \) -delete
# The release lacks the source of one module, for edit distances. Doc2Vec does not use it.
sed -i '/similarities.fastss/d' setup.py
sed -i '/levenshtein/d' gensim/similarities/__init__.py
CFLAGS='-O1 -g0' CXXFLAGS='-O1 -g0' python -m pip wheel --quiet --no-deps --wheel-dir "$wheels" .
