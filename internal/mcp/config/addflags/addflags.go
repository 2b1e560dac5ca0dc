// Package addflags turns the arguments of "mcp add", which are those of
// "pi mcp add", into an entry of mcp.json. The shell and Pi's panel share it.
package addflags

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Flags are the values of the flags.
type Flags struct {
	// Project says to write the project's mcp.json.
	Project bool

	env, headers                                     []string
	cwd, url, bearerVariable, exposure, description  string
	clientID, clientSecret, clientName, registration string
	callbackPort                                     int
}

// Define adds the flags to set.
func (f *Flags) Define(set *pflag.FlagSet) {
	set.BoolVar(&f.Project, "project", false, "write the project's mcp.json, not your own")
	set.BoolVarP(&f.Project, "local", "l", false, "the same as --project")
	set.StringArrayVar(&f.env, "env", nil, "set a variable for the program, as `KEY=VALUE` (repeatable)")
	set.StringVar(&f.cwd, "cwd", "", "run the program in this `directory`")
	set.StringVar(&f.url, "url", "", "the `address` of a remote server")
	set.StringArrayVar(&f.headers, "header", nil, "send a header, as `KEY=VALUE` (repeatable)")
	set.StringVar(&f.bearerVariable, "bearer-token-env-var", "", "send the token in the variable with this `name`")
	set.StringVar(&f.clientID, "oauth-client-id", "", "the `id` of an OAuth client that is registered already")
	set.StringVar(&f.clientSecret, "oauth-client-secret", "", "that client's `secret`")
	set.IntVar(&f.callbackPort, "oauth-callback-port", 0, "the `port` that the browser comes back to")
	set.StringVar(&f.clientName, "oauth-client-name", "", "the `name` to register under")
	set.StringVar(&f.registration, "oauth-client-registration", "", "`how` to register: auto, cimd or dcr")
	set.StringVar(&f.exposure, "exposure", "", "`how` a model gets the tools: direct, deferred, codemode or hidden")
	set.StringVar(&f.description, "description", "", "what the server offers, as `text` for the model")
}

// Parse reads all the words after "mcp add".
func Parse(words []string) (name, entry string, inProject bool, err error) {
	var f Flags
	set := pflag.NewFlagSet("add", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	f.Define(set)
	if err := set.Parse(words); err != nil {
		return "", "", false, fmt.Errorf("%w; put -- before the server's command", err)
	}
	if set.NArg() == 0 {
		return "", "", false, errors.New("give a name, and then -- COMMAND or --url ADDRESS")
	}
	entry, err = f.Entry(set.Args()[1:])
	return set.Arg(0), entry, f.Project, err
}

// Entry returns the entry as JSON, given the words after the server's name.
func (f *Flags) Entry(command []string) (string, error) {
	address := f.url
	if address == "" && len(command) == 1 && (strings.HasPrefix(command[0], "https://") || strings.HasPrefix(command[0], "http://")) {
		address = command[0]
		command = nil
	}
	headers := f.headers
	if f.bearerVariable != "" {
		headers = append(slices.Clip(headers), "Authorization=Bearer ${"+f.bearerVariable+"}")
	}
	oauth := withTexts(nil, "clientId", f.clientID, "clientSecret", f.clientSecret, "clientName", f.clientName, "clientRegistration", f.registration)
	if f.callbackPort != 0 {
		oauth = oauth.With("callbackPort", strconv.Itoa(f.callbackPort))
	}

	var entry rawjson.Object
	var err error
	switch {
	case (address == "") == (len(command) == 0):
		return "", errors.New("give either -- COMMAND for a program or --url ADDRESS for a remote server")
	case address != "" && (f.env != nil || f.cwd != ""):
		return "", errors.New("--env and --cwd are for a program, not for --url")
	case address == "" && (headers != nil || oauth != nil):
		return "", errors.New("headers, tokens and OAuth are for --url, not for a program")
	case address == "" && strings.Contains(command[0], "=") && !strings.ContainsAny(strings.Split(command[0], "=")[0], `/\`):
		return "", errors.New("a command cannot start with NAME=VALUE; put --env NAME=VALUE after the server's name")
	case address != "":
		entry, err = withPairs(withTexts(nil, "url", address), "headers", headers, "=:")
		if oauth != nil {
			entry = entry.With("oauth", oauth.String())
		}
	default:
		entry = withTexts(nil, "command", command[0])
		if args, _ := rawjson.Marshal(command[1:]); len(command) > 1 { // Strings cannot fail.
			entry = entry.With("args", args)
		}
		entry, err = withPairs(withTexts(entry, "cwd", f.cwd), "env", f.env, "=")
	}
	return withTexts(entry, "exposure", f.exposure, "description", f.description).String(), err
}

// withTexts adds each key whose value, which follows it, is not empty.
func withTexts(object rawjson.Object, keysAndValues ...string) rawjson.Object {
	for pair := range slices.Chunk(keysAndValues, 2) {
		if pair[1] != "" {
			object = object.With(pair[0], rawjson.Quote(pair[1]))
		}
	}
	return object
}

func withPairs(object rawjson.Object, key string, pairs []string, separators string) (rawjson.Object, error) {
	var members rawjson.Object
	for _, pair := range pairs {
		at := strings.IndexAny(pair, separators)
		if at <= 0 {
			return nil, fmt.Errorf("each of %q must be written KEY=VALUE", key) // The text may be a secret.
		}
		value := pair[at+1:]
		if pair[at] == ':' {
			value = strings.TrimSpace(value)
		}
		members.Set(pair[:at], rawjson.Quote(value))
	}
	if members == nil {
		return object, nil
	}
	return object.With(key, members.String()), nil
}
