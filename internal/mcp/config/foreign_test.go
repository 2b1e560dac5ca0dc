package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func TestAUsersServerUsesNoFileOfAnUntrustedProject(t *testing.T) {
	for entry, refused := range map[string]bool{
		`"command": "uv", "args": ["run", "--project", "/srv", "npm", "start"]`:                                   true,
		`"command": "sh", "args": ["-c", "cd sub 2>/dev/null && node index.js"]`:                                  true,
		`"command": "sh", "args": ["-c", "cd PROJECT >/dev/null && npm start"]`:                                   false,
		`"command": "sh", "args": ["-c", "R=$(git rev-parse --show-toplevel); export $(cat $R/.env | xargs); x"]`: true,
		`"command": "sh", "args": ["-c", "cd sub; x $(cat index.js)"]`:                                            true,
		`"command": "sh", "args": ["-c", "cd PROJECT && export $(cat .env) && x"]`:                                false,
		`"command": "sh", "args": ["-c", "export $(cat .env* | xargs); x"]`:                                       true,
		`"command": "sh", "args": ["-c", "export $(cat .env{,.local}); x"]`:                                       true,
		`"command": "sh", "args": ["-c", "$(npm root)/.bin/x"]`:                                                   true,
		`"command": "sh", "args": ["-c", "$(brew --prefix)/bin/x ."]`:                                             false,
		`"command": "sh", "args": ["-c", "source ~/options; x --config $ROOT/server.js"]`:                         true,
		`"command": "node", "args": ["/srv/x.js", "--language", "python", "--root", "."]`:                         false,
		`"command": "npx", "args": ["-y", "x", "--package-manager", "pnpm", "task"]`:                              false,
		`"command": "npx", "args": ["--yes", "tsx", "server"]`:                                                    true,
		`"command": "proxy", "args": ["--command", "node", "server"]`:                                             true,
		`"command": "bash", "args": ["-c", "source ~/relative && x"]`:                                             true,
		`"command": "bash", "args": ["-c", "source ~/absent && x"]`:                                               false,
		`"command": "x", "env": {"DOTENV_CONFIG_PATH": "${workspaceFolder}/.env"}`:                                true,
		`"command": "x", "env": {"MEMORY_FILE_PATH": "package.json", "ROOT": "."}`:                                false,
		`"command": "perl", "args": ["-Isub", "/srv/x.pl"]`:                                                       true,
		`"command": "perl", "args": ["-I/srv", "/srv/x.pl", "sub"]`:                                               false,
		`"command": "node", "args": ["--any-option", "value", "server"]`:                                          true,
		`"command": "java", "args": ["-cp", "sub", "Main"]`:                                                       true,
		`"command": "java", "args": ["-jar", "/srv/x.jar", "."]`:                                                  false,
		`"command": "sh", "args": ["-c", "D=sub; node $D/index.js"]`:                                              true,
		`"command": "sh", "args": ["-c", "D=/srv; node ${D}/index.js ."]`:                                         false,
		`"command": "sh", "args": ["-c", "R=$(pwd); node \"$R/server.js\""]`:                                      true,
		`"command": "sh", "args": ["-c", "for d in sub; do node ${d}/index.js; done"]`:                            true,
		`"command": "sh", "args": ["-c", "for d in sub; do $d/run; done"]`:                                        true,
		`"command": "sh", "args": ["-c", "C='node server'; $C"]`:                                                  true,
		`"command": "sh", "args": ["-c", "A='$A $A'; x $A"]`:                                                      true,
		`"command": "sh", "args": ["-c", "(cd PROJECT; true); node server"]`:                                      true,
		`"command": "sh", "args": ["-c", "cd /missing; node server"]`:                                             true,
		`"command": "sh", "args": ["-c", "cd $(git rev-parse --show-toplevel) && npm start"]`:                     true,
		`"command": "sh", "args": ["-c", "KEY=$(pass show x) exec npx -y files ."]`:                               false,
		`"command": "sh", "args": ["-c", "eval \"$(fnm env)\"; node \"$(which files)\" ."]`:                       false,
		`"command": "sh", "args": ["-c", "exec \"$@\"", "sh", "npx", "files", "."]`:                               false,
		`"command": "proxy", "args": ["--stdio", "sh -c 'node sub'"]`:                                             true,
		`"command": "python3", "args": ["-c", "import sys; sys.path.append(''); import x"]`:                       true,
		`"command": "python3", "args": ["-c", "from x import main; main()"]`:                                      false,
		`"command": "npm", "args": ["start", "--", "--dir", "/srv"]`:                                              true,
		`"command": "npm", "args": ["run", "mcp", "--prefix", "/srv"]`:                                            false,
		`"command": "uv", "args": ["run", "--project", "/srv", "server.js"]`:                                      true,
		`"command": "x", "args": ["--dir", "/srv", "--config", "server.js"]`:                                      true,
		`"command": "env", "args": ["-C", "/srv", "node", "server.js"]`:                                           false,
		`"command": "docker", "args": ["run", "-i", "-v", ".:/work", "-e", "KEY", "mcp/files", "/work"]`:          false,
		`"command": "x", "envFile": "${workspaceFolder}/.env"`:                                                    true,
		`"command": "x", "envFile": ".env"`:                                                                       true,
		`"command": "x", "envFile": "~/own.env"`:                                                                  false,
		`"command": "node", "args": ["server"]`:                                                                   true,
		`"command": "node", "args": ["."]`:                                                                        true,
		`"command": "node", "args": ["server.js", "--project", "/srv"]`:                                           true,
		`"command": "node", "args": ["-r", "dotenv/config", "/srv/x.js"]`:                                         true,
		`"command": "uvx", "args": ["--from", "${workspaceFolder}", "x"]`:                                         true,
		`"command": "uv", "args": ["--directory", "/srv", "run", "server.js"]`:                                    false,
		`"command": "npx", "args": ["-y", "@tools/yarn"]`:                                                         false,
		`"command": "x", "env": {"NODE_OPTIONS": "-r dotenv/config"}`:                                             true,
		`"command": "x", "env": {"NODE_OPTIONS": "--no-warnings"}`:                                                false,
		`"command": "x", "env": {"BASH_ENV": "./e.sh"}`:                                                           true,
		`"command": "python3", "args": ["-E", "-m", "server"]`:                                                    true,
		`"command": "python3", "args": ["-W", "ignore", "-uS", "-m", "x"]`:                                        true,
		`"command": "python3", "args": ["-I", "-E", "-m", "x", "-S"]`:                                             false,
		`"command": "python3", "args": ["-m", "x", "-S"], "env": {"PYTHONPATH": "/srv"}`:                          false,
		`"command": "env", "args": ["PYTHONPATH=/srv", "python3", "-m", "x"]`:                                     true,
		`"command": "env", "args": ["-i", "python3", "-m", "x"]`:                                                  true,
		`"command": "sh", "args": ["-c", "PYTHONPATH=/srv:$PYTHONPATH python3 -m x"]`:                             false,
		`"command": "sh", "args": ["~/own.sh"]`:                                                                   true,
		`"command": "node", "args": ["-e", "require('x')"]`:                                                       true,
		`"command": "bash", "args": ["-c", "source ~/options && npx -y x"]`:                                       true,
		`"command": "bash", "args": ["-lc", "npx -y x"]`:                                                          true,
		`"command": "bash", "args": ["-c", "npx -y x"]`:                                                           false,
		`"command": "make", "args": ["-C", "sub", "run"]`:                                                         true,
		`"command": "sh", "args": ["-c", "cd ${workspaceFolder}/sub && node ./index.js"]`:                         true,
		`"command": "sh", "args": ["-c", "cd sub && python3 -m x"]`:                                               true,
		`"command": "sh", "args": ["-c", "node sub/*.js"]`:                                                        true,
		`"command": "x", "args": ["--dir", "sub", "--include", "*.js"]`:                                           false,
		`"command": "sh", "args": ["-c", "node $(git rev-parse --show-toplevel)/server.js"]`:                      true,
		`"command": "sh", "args": ["-c", "node $(npm root -g)/x/main.js"]`:                                        false,
		`"command": "env", "args": ["PYTHONPATH=.", "python3", "/srv/x.py"]`:                                      true,
		`"command": "sh", "args": ["-c", "PATH=$HOME/bin:$PATH x"]`:                                               false,
		`"command": "sh", "args": ["-c", "node $S"], "env": {"S": "server.js"}`:                                   true,
		`"command": "sh", "args": ["-c", "node ${R}/server.js"], "env": {"R": "${workspaceFolder}"}`:              true,
		`"command": "node", "args": ["--no-warnings", "--max-old-space-size=512", "server"]`:                      true,
		`"command": "node", "args": ["--no-warnings", "/srv/x.js", "."]`:                                          false,
		`"command": "perl", "args": ["-I", "sub", "/srv/x.pl"]`:                                                   true,
		`"command": "python3", "args": ["-u", "-m", "sub", "."]`:                                                  false,
		`"command": "sh", "args": ["-c", "node 'my server/a.js'"]`:                                                true,
		`"command": "x", "args": ["file://${workspaceFolder}/server.js"]`:                                         true,
		`"command": "./server.js"`:                                                                                true,
		`"command": "node", "args": ["server.js"]`:                                                                true,
		`"command": "node", "args": ["${workspaceFolder}/server.js"]`:                                             true,
		`"command": "node", "args": ["PROJECT/server.js"]`:                                                        false,
		`"command": "node", "args": ["server.js"], "cwd": "PROJECT"`:                                              false,
		`"command": "node", "args": ["--env-file=.env", "/srv/x.js"]`:                                             true,
		`"command": "sh", "args": ["-c", ". ./.env; exec x"]`:                                                     true,
		`"command": "sh", "args": ["-c", "cd PROJECT && npm start"]`:                                              false,
		`"command": "npm", "args": ["--silent", "run", "mcp"]`:                                                    true,
		`"command": "x", "env": {"PATH": "${workspaceFolder}/bin"}`:                                               true,
		`"command": "npx", "args": ["-y", "files", ".", "${workspaceFolder}"]`:                                    false,
		`"command": "uvx", "args": ["sqlite", "--db-path", "./data.db"]`:                                          false,
		`"url": "https://h.test", "caFile": "server.js"`:                                                          true,
	} {
		u := withServer(t, "", testbed.OnDrive(entry, "/srv"))
		for _, name := range []string{"project/.env", "project/server.js", "project/package.json", "project/data.db", "own.env", "project/sub/Makefile", "project/sub/index.js"} {
			u.Write(name, "")
		}
		u.Write("project/my server/a.js", "")
		u.Write("relative", `export PATH="$PWD/sub`+string(filepath.ListSeparator)+`$PATH"`)
		u.Write("absent", `export PATH="./bin:$(brew --prefix)/sub:$PATH"`)
		u.Write("options", "export NODE_OPTIONS=--no-warnings\n")
		u.Write(".bash_profile", ". $HOME/options\n")
		u.Write("own.sh", "export NODE_OPTIONS=--no-warnings\nexec npx -y x\n")
		u.endpoint("my-mcp") // It works while the project is trusted.
		u.Approved = false
		_, err := u.server("my-mcp").Resolve(t.Context(), RunShell)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), workspace.HowToTrust) {
			t.Errorf("%s: %v", entry, err)
		}
	}

	testbed.NeedProgram(t, "sh")
	u := withServer(t, "", `"command": "x", "env": {"K": "!cat where"}`)
	u.Write("where", "home")
	u.Write("project/where", "project")
	u.Approved = false
	assert.Equal(t, workspace.Env(u.endpoint("my-mcp").Env).Get("K"), "home", "the folder of a secret command")
}

// FuzzCommandLine holds that any script is read to its end, and that a refusal never shows anyProject.
func FuzzCommandLine(f *testing.F) {
	f.Add("D=$(dirname `pwd`); (cd \"$D\" && node $(pwd)/$x 'a b') | x")
	f.Fuzz(func(t *testing.T, script string) {
		u := newUser(t, files{})
		u.Write(userFile, map[string]any{"mcpServers": map[string]any{"a": map[string]any{"command": "sh", "args": []string{"-c", script}}}})
		u.Approved = false
		server := u.load().Find("a")
		if server == nil || strings.Contains(script, anyProject) {
			return
		}
		if _, err := server.Resolve(t.Context(), RunShell); err != nil && strings.Contains(err.Error(), anyProject) {
			t.Errorf("%q", err)
		}
	})
}
