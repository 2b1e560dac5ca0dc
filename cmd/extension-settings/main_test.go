package main

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

var update = flag.Bool("update", false, "rewrite expected output and generated pages")

// programs are what a session can run. Other test files add fake peers.
var programs = map[string]func(){programName: main}

// scriptCommands are what a session can do besides testscript's own commands.
var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"status": expectStatus,
}

func TestMain(m *testing.M) {
	// The race detector otherwise sleeps for a second in every process.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	testscript.Main(m, programs)
}

// TestSessions runs each script with HOME at $WORK/home, the agent directory
// at $WORK/agent and the project at $WORK.
func TestSessions(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "../../testdata/script",
		Cmds:                scriptCommands,
		RequireExplicitExec: true,
		UpdateScripts:       *update,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, testbed.HomeEnv(filepath.Join(env.WorkDir, "home"))...)
			env.Setenv("PI_CODING_AGENT_DIR", filepath.Join(env.WorkDir, "agent"))
			return nil
		},
	})
}
