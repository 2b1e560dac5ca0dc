package config

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestVariablesInArguments(t *testing.T) {
	t.Setenv("V", "v")
	t.Setenv("EMPTY", "")
	t.Setenv("TRICK", "${V}")
	u := newUser(t, nil)
	for arg, want := range map[string]string{
		"${V}${env:V} $env:V/{env:V}":                "vv v/v",
		"${V:-d} ${UNSET:-d} ${EMPTY:-d} ${UNSET:-}": "v d d ",
		"${UNSET:-${ALSO_UNSET:-${V}}}!":             "v!",
		"$V $@ ${1} ${} ${V ${V:-x {V}":              "$V $@ ${1} ${} ${V ${V:-x {V}",
		"Auth:${UNSET} $env:UNSET":                   "Auth:${UNSET} $env:UNSET",
		"${TRICK}":                                   "${V}",
		"!echo":                                      "!echo",
		"~/a/../b ~/c":                               u.Dir + "/a/../b ~/c",
		"~user":                                      "~user",
		"${workspaceFolder} ${userHome}":             u.Project + " " + u.Dir,
	} {
		u.Write(userFile, map[string]any{"mcpServers": map[string]any{"a": map[string]any{"command": "x", "args": []string{arg}}}})
		assert.Equal(t, u.endpoint("a").Args, []string{want}, arg)
	}
}

func TestProgram(t *testing.T) {
	testbed.NeedProgram(t, "sh")
	t.Setenv("INHERITED", "!not a command")
	u := withServer(t, "", `"command": "~/bin/x", "args": [8080], "cwd": "sub",
		"env": {"PORT": 3334, "OPTIONAL": "${UNSET}", "COPY": "${INHERITED}", "BANG": "!!pw", "TOKEN": "!printf ' %s\n' \"$PWD\"; cat"}`)
	e := u.endpoint("my-mcp")
	assert.Equal(t, []string{e.Command, e.Args[0], e.Dir}, []string{u.Path("bin/x"), "8080", u.Path("project/sub")}, "program")
	assert.Equal(t, e.Env[len(e.Env)-5:], []string{"PORT=3334", "OPTIONAL=", "COPY=!not a command", "BANG=!pw", "TOKEN=" + u.Project}, "own variables")
	assert.Equal(t, slices.Contains(e.Env, "INHERITED=!not a command"), true, "inherited")

	e = withServer(t, "", `"command": "x", "inheritEnv": false, "literalEnv": true, "env": {"A": "!${B}"}`).endpoint("my-mcp")
	if env := strings.Join(e.Env, "\n"); strings.Contains(env, "INHERITED") || !strings.Contains(env, "PATH=") || !strings.HasSuffix(env, "A=!${B}") {
		t.Errorf("a clean, literal environment:\n%s", env)
	}
}

func TestCommandsRunOnlyWhenConnectingAndOnlyFromPisFiles(t *testing.T) {
	testbed.NeedProgram(t, "sh")
	const servers = `"mcpServers": {"NAME": {"command": "true", "env": {"K": "!touch NAME; echo k"}}}`
	u := newUser(t, files{
		userFile:                     `{"imports": ["cursor", "pi-mcp-adapter"],` + strings.ReplaceAll(servers, "NAME", "own") + `}`,
		".pi/agent/mcp-adapter.json": `{` + strings.ReplaceAll(servers, "NAME", "adapter") + `}`,
		".cursor/mcp.json":           `{` + strings.ReplaceAll(servers, "NAME", "cursor") + `}`,
		"project/.mcp.json":          `{` + strings.ReplaceAll(servers, "NAME", "shared") + `}`,
	})
	_, warnings := u.load().Examine(exec.LookPath)
	reported(t, warnings, `server "shared": "K" is sent as written`)
	for name, runs := range map[string]bool{"own": true, "adapter": true, "cursor": false, "shared": false} {
		assert.Equal(t, u.exists("project/"+name), false, name+" before connecting")
		env := u.endpoint(name).Env
		assert.Equal(t, u.exists("project/"+name), runs, name+" ran")
		assert.Equal(t, env[len(env)-1] == "K=k", runs, name+" has the output")
	}
}

func TestSignIn(t *testing.T) {
	t.Setenv("TOKEN", "t")
	for _, c := range []struct {
		entry, authorization string
		oauth                *OAuth
	}{
		{``, "", &OAuth{}},
		{`"headers": {"X-Team": "a"}, "oauth": {}`, "", &OAuth{}},
		{`"headers": {"authorization": "Bearer ${TOKEN}"}`, "Bearer t", nil},
		{`"auth": "bearer", "bearerTokenEnv": "TOKEN"`, "Bearer t", nil},
		{`"bearerToken": "!echo b"`, "Bearer b", nil},
		{`"auth": "oauth", "bearerToken": "b"`, "", &OAuth{}},
		{`"auth": false`, "", nil},
		{`"oauth": false, "auth": "oauth"`, "", nil},
		{`"oauth": false, "bearerToken": "b"`, "Bearer b", nil},
		{`"auth": {"CLIENT_ID": "id", "scopes": ["a", "b"]}`, "", &OAuth{ClientID: "id", Scope: "a b"}},
		{
			`"oauth": {"clientId": "${TOKEN}", "clientSecret": "!echo s", "callbackPort": 8765, "redirectUri": "http://localhost:{port}/c",
				"clientName": "n", "grantType": "client_credentials", "authServerMetadataUrl": "https://as.test", "authorizationParams": {"a": "b"}}`,
			"", &OAuth{
				ClientID: "t", ClientSecret: "s", CallbackPort: 8765, RedirectURL: "http://localhost:{port}/c",
				ClientName: "n", ClientCredentials: true, MetadataURL: "https://as.test", Params: map[string]string{"a": "b"},
			},
		},
	} {
		e := withServer(t, "", `"url": "https://h.test",`+c.entry).endpoint("my-mcp")
		assert.Equal(t, e.Header.Get("Authorization"), c.authorization, c.entry)
		assert.Equal(t, e.OAuth, c.oauth, c.entry)
	}
}

func TestErrorsNameThePlaceAndNoSecret(t *testing.T) {
	testbed.NeedProgram(t, "sh")
	const remote = `"url": "https://h.test", `
	for entry, want := range map[string]string{
		`"url": "https://h.test/hunter2/${UNSET}"`:            `"url" needs the variable UNSET`,
		`"url": "hunter2:8080"`:                               `"url" is not an http`,
		`"command": "x", "cwd": "${UNSET}/hunter2"`:           `"cwd" needs the variable UNSET`,
		remote + `"headers": {"K": "hunter2 {env:UNSET}"}`:    `the header "K" needs the variable UNSET`,
		remote + `"headers": {"K": "hunter2\r\nHost: other"}`: `the header "K" holds a line break`,
		remote + `"headers": {"K": "!hunter2"}`:               `the command for the header "K" failed with exit status 127`,
		remote + `"headers": {"K": "!true hunter2"}`:          `the command for the header "K" printed nothing`,
		remote + `"headers": {"K": "!yes hunter2"}`:           `the command for the header "K" printed more than 1 MiB`,
		remote + `"headers": {"Key: hunter2": ""}`:            `the name of a header holds a colon`,
		remote + `"bearerTokenEnv": "UNSET"`:                  `its token is in the variable UNSET`,
		remote + `"bearerTokenEnv": "ghp_hunter2"`:            `"bearerTokenEnv" names no variable`,
	} {
		_, err := withServer(t, "", entry).server("my-mcp").Resolve(t.Context(), RunShell)
		if err == nil || !strings.Contains(err.Error(), `mcp.json:1: server "my-mcp": `+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v; want %s", entry, err, want)
		}
	}
}

func TestCancellingEndsASecretCommand(t *testing.T) {
	testbed.NeedProgram(t, "sh")
	u := withServer(t, "", `"command": "x", "env": {"K": "!touch started; sleep 600"}`)
	server := u.server("my-mcp")
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := server.Resolve(ctx, RunShell)
		done <- err
	}()
	testbed.Eventually(t, "the command runs", func() bool { return u.exists("project/started") })
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRedact(t *testing.T) {
	t.Setenv("API_KEY", "hunter2")
	t.Setenv("OTHER_TOKEN", "inherited-hunter2")
	for entry, text := range map[string]string{
		`"command": "x", "env": {"DB_PASSWORD": "hunter2"}`:                 "hunter2",
		`"command": "x", "env": {"X": "!echo hunter2"}`:                     "hunter2",
		`"command": "x", "env": {"DB": "postgres://me:hunter2@h/db"}`:       "hunter2",
		`"command": "x", "args": ["${API_KEY}"]`:                            "hunter2",
		`"command": "x", "args": ["--api-key", "hunter2"]`:                  "hunter2",
		`"command": "x", "args": ["-H", "Authorization: Bearer hunter2"]`:   "hunter2",
		`"command": "x", "env": {"MODE": "stdio", "DATA": "/var/lib/data"}`: "inherited-hunter2",
		`"command": "x", "env": {"DB": "Server=h;Password=\"hun;ter2\";"}`:  `"hun;ter2"`,
		`"command": "x", "env": {"DB": "Server=h;Pwd={hun;t}}er2}"}`:        "{hun;t}}er2}",
		`"command": "x --token hunter2"`:                                    "hunter2",
		`"command": "TOKEN=hunter2 x"`:                                      "hunter2",
		`"command": "sh", "args": ["-c", "x --token hunter2 -v"]`:           "hunter2",
		`"url": "https://h.test/mcp?key=hunter2"`:                           "key=hunter2",
		`"url": "https://h.test/s/hunter2hunter2/mcp"`:                      "hunter2hunter2",
		`"url": "https://h.test", "bearerToken": "hunter2"`:                 "hunter2",
	} {
		got := withServer(t, "", entry).endpoint("my-mcp").Redact("stdio at /var/lib/data/mcp refused " + text)
		assert.Equal(t, got, "stdio at /var/lib/data/mcp refused [secret]", entry)
	}
}

// FuzzExpand holds that expanding takes references out whole, and changes nothing else.
func FuzzExpand(f *testing.F) {
	f.Add("a${B:-${C}}$env:D{env:E}${env:F}$G${")
	f.Fuzz(func(t *testing.T, text string) {
		if got := expand(text, shortForms{}, func(ref reference) string { return ref.written }); got != text {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func TestRedactKnowsASecretInAURLOrInJSON(t *testing.T) {
	redact := withServer(t, "", `"command": "x", "env": {"PASSWORD": "ä\"b/c& d", "USE_AUTH": "true"}`).endpoint("my-mcp").Redact
	for _, spelling := range []string{
		`ä"b/c& d`, `%C3%A4%22b%2Fc%26+d`, `%C3%A4%22b%2Fc%26%20d`,
		`ä\"b/c& d`, `ä\"b/c\u0026 d`, `\u00e4\"b/c& d`, `\u00e4\"b\/c& d`,
	} {
		assert.Equal(t, redact("true: "+spelling), "true: [secret]", spelling)
	}
}

func TestTheServerGetsWhatPiGaveIt(t *testing.T) {
	t.Setenv("V", "v; rm -rf")
	e := withServer(t, "", `"command": "sh", "args": ["-c", "serve ${DB:-production} \"${V}\" ${workspaceFolder}", "${DB:-x}", "${V}"],
		"env": {"DB": "test", "A": "$V", "B": "pa$$word$!", "C": "$!x", "D": "pa$unset"}`).endpoint("my-mcp")
	assert.Equal(t, e.Args[1:], []string{`serve ${DB:-production} "${V}" ` + e.Dir, "${DB:-x}", "v; rm -rf"}, "arguments")
	assert.Equal(t, e.Env[len(e.Env)-4:], []string{"A=v; rm -rf", "B=pa$word!", "C=!x", "D=pa$unset"}, "variables")
	assert.Equal(t, withServer(t, "", `"url": "https://h.test", "headers": {"K": "Bearer $V"}`).endpoint("my-mcp").Header.Get("K"), "Bearer v; rm -rf", "header")
}

func TestWhatIsASecret(t *testing.T) {
	t.Setenv("DATABASE_URL", "postgres://app:inherited1@db.test/app")
	const program = `"command": "x", `
	for entry, secret := range map[string]string{
		program + `"args": ["--dsn=postgres://u:hunter2@db.test/x"]`:                  "hunter2",
		program + `"args": ["--dsn", "postgres://u:hun/ter#2@db.test/x"]`:             "hun/ter#2",
		program + `"args": ["run", "-e", "DB_URL=mysql://u:hun%40ter2@db.test"]`:      "hun@ter2",
		program + `"args": ["--env=DB_PASSWORD=hunter2"]`:                             "hunter2",
		program + `"args": ["--config", "{\"apiKey\": \"hunter2\"}"]`:                 "hunter2",
		program + `"env": {"CONNECTION": "Server=db.test;Password=hunter2;Ssl=true"}`: "hunter2",
		program + `"env": {"GH": "ghp_0a1B2c3D4e5F6g7H8i9J"}`:                         "ghp_0a1B2c3D4e5F6g7H8i9J",
		program + `"args": []`: "inherited1",
		`"url": "https://h.test", "headers": {"Authorization": "Basic dXNlcjpodW50ZXIy"}`: "hunter2",
	} {
		assert.Equal(t, withServer(t, "", entry).endpoint("my-mcp").Redact("failed with "+secret), "failed with [secret]", entry)
	}
	const plain = "eu-central-1 customer_data someone-else 200000 https://api.example.com/v2/production-2024"
	e := withServer(t, "", program+`"env": {"AWS_REGION": "eu-central-1", "DB_NAME": "customer_data", "AUTHOR": "someone-else",
		"MAX_TOKENS": 200000, "BASE": "https://api.example.com/v2/production-2024"}`).endpoint("my-mcp")
	assert.Equal(t, e.Redact(plain), plain, "what is none")
}
