#!/bin/sh
# Git runs this script as each hook of a subagent's worktree. It keeps the user's
# uncommitted files out of commits, and then runs the repository's own hook.
hook=${0##*/}
hooks=${0%/*}

# The last setting in the environment is the one that chose this folder of hooks.
own=$(GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT - 1)) git rev-parse --git-path "hooks/$hook")
if [ "$hook" != reference-transaction ] || [ "$1" != prepared ]; then
	[ ! -x "$own" ] || exec "$own" "$@"
	exit 0
fi

# Each update is "OLD NEW REF". A fetch brings only what has been published already.
updates=$(cat)
tips=$(printf '%s\n' "$updates" | awk '$2 ~ /^[0-9a-f]+$/ && $2 !~ /^0+$/ && $3 ~ /^(HEAD|refs\/heads\/.*|refs\/stash)$/ { print $2 }')
if [ -n "$tips" ]; then
	# A draft that has left its place may be in the commit with edits, under a folder's new name.
	moved=$(while IFS= read -r name; do [ -e "$name" ] || printf '/%s\n' "${name##*/}"; done <"$hooks/untracked")
	# Each change is ":MODES OBJECTS STATUS<tab>NAME". The list of drafts has names and objects.
	# shellcheck disable=SC2086
	drafts=$(git rev-list $tips --not --branches --remotes --tags |
		git -c core.quotePath=false diff-tree --stdin -r -c --root --no-commit-id --no-abbrev |
		MOVED=$moved awk -F '\t' '
			BEGIN { split(ENVIRON["MOVED"], names, "\n"); for (i in names) moved[names[i]] }
			NR == FNR { draft[$0]; next }
			{ n = split($1, field, " "); last = split($2, part, "/") }
			$2 in draft || field[n - 1] in draft || field[n] == "A" && ("/" part[last]) in moved { print "  " $2 }
		' "$hooks/drafts" -)
	if [ -n "$drafts" ]; then
		printf '%s\n%s\n%s\n' "These files hold the user's uncommitted work, which must stay out of commits:" "$drafts" \
			"Run git restore --staged on them, and commit again. The user gets your edits to them all the same." >&2
		exit 1
	fi
fi
[ ! -x "$own" ] || printf '%s\n' "$updates" | "$own" "$@"
