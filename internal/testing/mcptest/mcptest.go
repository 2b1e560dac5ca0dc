// Package mcptest is a scriptable MCP server for tests, with every bad habit
// of real ones on demand.
//
// It takes the same flags however it runs: as a child of any test that imports
// this package ([Command]), over HTTP ([Listen]), as the program fakemcp, or as
// "fakemcp" in a testscript session.
//
//	-log FILE        append a line for each event: "start PID", each method,
//	                 "tools/call NAME ARGUMENTS", "cancelled NAME"
//	-tools A,B       list only these; a name not below behaves as "args".
//	                 NAME=read-only and NAME=harmless give a tool those hints
//	-declare A,B     the tools' arguments, in place of "text"
//	-many N          also list tool_1 to tool_N, which behave as "args"
//	-odd             also list tools with odd schemas and names
//	-resources A,B   list resources with these names
//	-templates A,B   list these URI templates; any URI can be read
//	-prompts A,B     list these prompts; each returns its name and arguments
//	-page N          list N items a page
//	-instructions S  what to say at initialize
//	-stateless       reject initialize, and speak 2026-07-28
//	-brittle         answer nothing more after rejecting a method
//	-delay DURATION  wait before answering the first request
//	-noise           write text that is not JSON-RPC to stdout, and log to stderr
//	-fail TEXT       write TEXT to stderr and exit with status 1
//	-stubborn        ignore the end of input and SIGTERM, for a minute
//	-json            over HTTP, answer with JSON, not with events
//	-sse             over HTTP, speak only the older transport
//	-token T         over HTTP, require this bearer token
//	-oauth           over HTTP, require a sign-in, which is approved at once
//
// The tools, with their arguments:
//
//	echo {text}          returns the text
//	args {…}             returns its arguments, as text and as structuredContent
//	result {…}           returns its arguments as the whole result
//	big {bytes, line}    returns so much text, in lines of so many bytes
//	sleep {ms, steps}    waits, reporting progress at each step; so calls overtake
//	hang                 waits until it is cancelled
//	fail {text}          returns a result with isError
//	reject {text}        answers with a JSON-RPC error
//	crash {text}         writes to stderr and exits with status 3
//	flood {bytes}        writes so much to stderr
//	ask {message, requestedSchema}  elicits, and returns the answer as text
//	roots                returns the client's roots as text
//	env {name}           returns an environment variable, or the folder if there is no name
//	add {name}           adds a tool, and announces the change
package mcptest

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/proc"
)

// marker, as its first argument, makes a test binary the server.
const marker = "be-fakemcp"

func init() {
	if len(os.Args) > 1 && os.Args[1] == marker {
		os.Args = os.Args[1:]
		Main()
	}
}

// Command returns the command and arguments that run the server on stdio.
func Command(flags ...string) (command string, args []string) {
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return self, append([]string{marker}, flags...)
}

// Main serves on stdio with the flags in [os.Args], and exits.
func Main() {
	s, err := newServer(os.Args[1:])
	if err == nil {
		err = s.serveStdio()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	syscall.Exit(0) // os.Exit would sleep for a second under the race detector
}

func (s *server) serveStdio() error {
	s.logf("start %d", os.Getpid())
	if s.fail != "" {
		return fmt.Errorf("%s", s.fail)
	}
	if s.stubborn {
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
		defer time.Sleep(time.Minute)
	}
	in, restore := proc.TuneForRelay(os.Stdin, os.Stdout)
	defer restore()
	transport := jsonrpc.Stream(in, os.Stdout)
	if s.noise {
		fmt.Println("[boot] ready")
		transport = noisy{transport}
	}
	return s.connect(transport).Run(context.Background())
}

// A noisy transport logs around each message, as careless servers do.
type noisy struct{ jsonrpc.Transport }

func (n noisy) Send(_ context.Context, m jsonrpc.Message) error {
	fmt.Fprintln(os.Stderr, "[debug] sending")
	_, err := fmt.Printf("[debug] sending\n{\"level\":\"info\",\"id\":1,\"result\":0}\n\n%s\n", m.Append(nil))
	return err
}

type options struct {
	log, instructions, fail, token                             string
	tools, declare, resources, templates, prompts              []string
	many, page                                                 int
	delay                                                      time.Duration
	odd, stateless, brittle, noise, stubborn, json, sse, oauth bool
}

func parseFlags(args []string) (o options, err error) {
	flags := flag.NewFlagSet("fakemcp", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for name, value := range map[string]*string{"log": &o.log, "instructions": &o.instructions, "fail": &o.fail, "token": &o.token} {
		flags.StringVar(value, name, "", "")
	}
	for name, value := range map[string]*[]string{"tools": &o.tools, "declare": &o.declare, "resources": &o.resources, "templates": &o.templates, "prompts": &o.prompts} {
		flags.Func(name, "", func(list string) error { *value = strings.Split(list, ","); return nil })
	}
	for name, value := range map[string]*bool{
		"odd": &o.odd, "stateless": &o.stateless, "brittle": &o.brittle, "noise": &o.noise,
		"stubborn": &o.stubborn, "json": &o.json, "sse": &o.sse, "oauth": &o.oauth,
	} {
		flags.BoolVar(value, name, false, "")
	}
	flags.IntVar(&o.many, "many", 0, "")
	flags.IntVar(&o.page, "page", 0, "")
	flags.DurationVar(&o.delay, "delay", 0, "")
	err = flags.Parse(args)
	return o, err
}

// Events returns the lines of a -log file that start with prefix.
func Events(log, prefix string) []string {
	content, _ := os.ReadFile(log) // no file, no events
	var events []string
	for line := range strings.Lines(string(content)) {
		if strings.HasPrefix(line, prefix) {
			events = append(events, strings.TrimSuffix(line, "\n"))
		}
	}
	return events
}
