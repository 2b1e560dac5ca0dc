package main

import (
	"log"
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
)

func init() {
	programs["fakemcp"] = mcptest.Main
	programs["fakebrowser"] = func() {
		if err := mcptest.Browse(os.Args[1]); err != nil {
			log.Fatal(err)
		}
	}
	scriptCommands["listen"] = listen
}

// listen is the command "listen VARIABLE [FLAGS]". It serves fakemcp over HTTP
// for the rest of the session, and puts its URL in the variable.
func listen(ts *testscript.TestScript, _ bool, args []string) {
	remote := mcptest.Listen(args[1:]...)
	ts.Defer(remote.Close)
	ts.Setenv(args[0], remote.URL)
}
