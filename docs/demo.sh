#!/bin/sh
# Plays branchmem's main story for real, in a scratch repository and store.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset BRANCHMEM_DATABASE_URL BRANCHMEM_PROJECT
export BRANCHMEM_HOME="$scratch/home" GIT_CONFIG_GLOBAL=/dev/null
export GIT_AUTHOR_NAME=Demo GIT_AUTHOR_EMAIL=demo@example.com
export GIT_COMMITTER_NAME=Demo GIT_COMMITTER_EMAIL=demo@example.com
exec </dev/null

say() { printf '\n# %s\n' "$1"; }
play() { printf '$ %s\n' "$1" && eval "$1" 2>&1; }

git init -q -b main "$scratch/shop"
cd "$scratch/shop"
echo 'total = sum(prices)' >cart.py
git add . && git commit -qm 'Add the cart'

say 'What is learned on main belongs to every branch made from it.'
play 'branchmem store "Prices are whole cents" --type decision'

say 'What is learned on a branch is seen there, even before it is committed.'
play 'git switch -qc oauth && echo "LIFETIME = 900" > auth.py'
play 'branchmem store "Tokens expire after 15 minutes" --modified auth.py'
play 'git add . && git commit -qm "Add OAuth"'
play 'branchmem list'

say 'A sibling branch does not see it.'
play 'git switch -qc dark-mode main'
play 'branchmem list'

say 'Main sees it once it is merged, even by a squash.'
play 'git switch -q main && git merge -q --squash oauth >/dev/null && git commit -qm "OAuth login"'
play 'git branch -qD oauth'
play 'branchmem list'
play 'branchmem why 2'
