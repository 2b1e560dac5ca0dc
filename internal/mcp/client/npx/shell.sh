#!/bin/sh
# extension-settings has npm use this file as its script shell. It is written
# again when needed, so it is safe to delete.
folder=$EXTENSION_SETTINGS_NPX_FOLDER
unset EXTENSION_SETTINGS_NPX_FOLDER npm_config_script_shell

# A package's install scripts run as usual.
[ "$npm_lifecycle_event" = npx ] || exec /bin/sh "$@"

# npx was kept out of the folder in which the server is to run.
if [ -n "$folder" ]; then
	cd "$folder" || exit
	export INIT_CWD="$folder"
	exec /bin/sh "$@"
fi

# In place of running the program, print its environment, which also names it.
exec "$npm_node_execpath" -e 'console.log("\n" + JSON.stringify(process.env))'
