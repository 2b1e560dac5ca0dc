# Ends the tree of the process whose id is the first line of input.
#
# Each further line moves on one step. If the input ends instead, its writer
# has died, and the steps follow the clock. Descriptor 3 is a copy of the
# child's stdin: while it is open the child sees no end of input, so it cannot
# exit and orphan its descendants before they are noted.
trap '' HUP INT TERM

# note PID...: adds processes and their descendants to $tree.
note() {
	for pid; do
		tree="$tree $pid"
		if [ -e "/proc/$$/task/$$/children" ]; then
			for list in /proc/"$pid"/task/*/children; do
				children=
				read -r children <"$list"
				note $children
			done
		else
			note $(pgrep -P "$pid")
		fi
	done
}

alive() {
	for pid in $tree; do
		kill -s 0 -- "-$pid" || kill -s 0 "$pid" && return
	done
}

# pause TENTHS: waits for the next line, or else for so many tenths of a second.
pause() {
	read -r _ && return
	left=$1
	while [ $((left -= 1)) -ge 0 ] && alive; do sleep 0.1; done
}

read -r child || exit
read -r _
note "$child"
exec 3>&-
pause 2
# By group only, since many programs take a second SIGTERM to mean "at once".
for pid in $tree; do kill -s TERM -- "-$pid"; done
pause 10
note "$child"
for pid in $tree; do kill -s KILL -- "-$pid" "$pid"; done
