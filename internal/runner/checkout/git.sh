#!/bin/sh
# A subagent's commands find this script in place of git. All worktrees share one stash,
# and no hook runs before an entry is dropped from it. So it refuses to change the user's.
git={{git}}
shared={{shared}}

# isSharedStash prints "yes" for a command that changes the stash of the user's repository.
isSharedStash() {
	while [ $# -gt 0 ]; do
		case $1 in
		-C) cd "${2:-.}" && shift ;;
		-c | --git-dir | --work-tree | --namespace) shift ;;
		-*) ;;
		*) break ;;
		esac
		[ $# = 0 ] || shift
	done
	case "${1-} ${2-}" in
	"stash list" | "stash show" | "stash create") ;;
	stash\ *) [ "$("$git" rev-parse --path-format=absolute --git-common-dir)" != "$shared" ] || echo yes ;;
	esac
}

case " $* " in
*" stash "*)
	if [ -n "$(isSharedStash "$@" 2>/dev/null)" ]; then
		echo "git stash is refused in this worktree, because the stash is the user's. Make a commit instead." >&2
		exit 1
	fi
	;;
esac
exec "$git" "$@"
