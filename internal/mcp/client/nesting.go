package client

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A gateway is never the server of a gateway. It would read the same files and
// start itself without end, and its CallTool would reach tools that the caller
// is denied. Each end checks, because a wrapper may clear the environment and a
// proxy may hide the server's name.

// serverVariable holds the server's name in every program that we start as a server.
const serverVariable = "EXTENSION_SETTINGS_SERVER"

var (
	errGateway = errors.New("it is an extension-settings gateway, which cannot be the server of another; switch it off with mcp disable")
	errNested  = errors.New("the gateway never starts itself, so mcp serve cannot be one of its servers; " +
		"switch that server off with mcp disable")
)

// greetingWait is how long RefuseNesting waits for the client's first bytes. A gateway
// sends them as soon as it has started a server.
const greetingWait = 500 * time.Millisecond

// RefuseNesting returns an error if a gateway has started this process as a server,
// or is the client on in. It waits briefly for the client's first bytes, so that no
// server starts before that is known, and returns a reader of the whole input.
func RefuseNesting(env workspace.Env, in io.Reader) (io.Reader, error) {
	if server, nested := env.Lookup(serverVariable); nested {
		return nil, fmt.Errorf("%w (%s is %q)", errNested, serverVariable, server)
	}
	peeked := &peekedReader{buffered: bufio.NewReader(in), done: make(chan struct{})}
	go func() {
		defer close(peeked.done)
		_, _ = peeked.buffered.Peek(1) // The end of the input is seen again by the next read.
	}()
	select {
	case <-time.After(greetingWait):
		return peeked, nil
	case <-peeked.done:
	}
	first, _ := peeked.buffered.Peek(peeked.buffered.Buffered()) // These bytes are there.
	if bytes.Contains(first, []byte(`clientInfo":{"name":"extension-settings",`)) {
		return nil, errNested
	}
	return peeked.buffered, nil
}

// A peekedReader reads once another goroutine has finished peeking.
type peekedReader struct {
	buffered *bufio.Reader
	done     chan struct{}
}

func (r *peekedReader) Read(p []byte) (int, error) {
	<-r.done
	return r.buffered.Read(p)
}

// isGateway reports whether the answer to initialize or server/discover is from mcp serve.
func isGateway(greeting []byte) bool {
	for _, name := range gjson.GetManyBytes(greeting, "serverInfo.name", `_meta.io\.modelcontextprotocol/serverInfo.name`) {
		if name.Str == "extension-settings" {
			return true
		}
	}
	return false
}
