package mcptest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
)

func (o options) toolListing() (listing []string) {
	names := o.tools
	if names == nil {
		names = strings.Fields("echo args result big sleep hang fail reject crash flood ask roots env add")
	}
	for n := range o.many {
		names = append(names, fmt.Sprint("tool_", n+1))
	}
	for _, name := range names {
		tool := describeTool(name)
		if o.declare != nil {
			tool = strings.Replace(tool, `"text":{"type":"string"}`, `"`+strings.Join(o.declare, `":{},"`)+`":{}`, 1)
		}
		listing = append(listing, tool)
	}
	if o.odd {
		listing = append(listing,
			`{"name":"empty_schema","inputSchema":{}}`,
			`{"name":"no_schema"}`,
			`{"name":"any_of","inputSchema":{"anyOf":[{"type":"object","properties":{"a":{"type":"string"}}},{"type":"object","properties":{"b":{"type":"number"}}}]}}`,
			`{"name":"with_ref","inputSchema":{"$ref":"#/$defs/In","$defs":{"In":{"type":"object","properties":{"next":{"$ref":"#/$defs/In"}}}}}}`,
			describeTool("a.b"), describeTool("a_b"), describeTool(strings.Repeat("long", 50)))
	}
	return listing
}

func describeTool(name string) string {
	name, hints, annotated := strings.Cut(name, "=")
	if annotated {
		hints = `,"annotations":{"readOnlyHint":` + strconv.FormatBool(hints == "read-only") + `,"destructiveHint":false}`
	}
	return `{"name":` + quote(name) + hints + `,"description":` + quote("The "+name+" tool") + `,"inputSchema":{"type":"object","properties":{"text":{"type":"string"}}}}`
}

func textResult(rawText, more string) string {
	return `{"content":[{"type":"text","text":` + rawText + `}]` + more + `}`
}

func say(text string) string { return textResult(quote(text), "") }

func (s *session) callTool(ctx context.Context, params gjson.Result) (string, error) {
	name, args := params.Get("name").Str, params.Get("arguments")
	s.logf("tools/call %s %.1000s", name, args.Raw)
	result, err := s.run(ctx, name, args, params)
	if ctx.Err() != nil {
		s.logf("cancelled %s", name)
	}
	return result, err
}

func (s *session) run(ctx context.Context, name string, args, params gjson.Result) (string, error) {
	text := args.Get("text")
	switch name {
	case "echo":
		return textResult(cmp.Or(text.Raw, `""`), ""), nil
	case "result":
		return args.Raw, nil
	case "big":
		return bigOrder + args.Raw, nil
	case "sleep":
		s.sleepInSteps(ctx, args, params.Get("_meta.progressToken").Raw)
	case "hang":
		<-ctx.Done()
	case "fail":
		return textResult(cmp.Or(text.Raw, `"it failed"`), `,"isError":true`), nil
	case "reject":
		return "", jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%s", cmp.Or(text.Str, "it was rejected"))
	case "crash":
		fmt.Fprintln(os.Stderr, cmp.Or(text.Str, "out of cheese"))
		os.Exit(3)
	case "flood":
		for left := args.Get("bytes").Int(); left > 0; left -= 64 << 10 {
			fmt.Fprint(os.Stderr, strings.Repeat("a line of noise\n", 4<<10))
		}
	case "ask":
		schema := cmp.Or(args.Get("requestedSchema").Raw, `{"type":"object","properties":{"answer":{"type":"string"}}}`)
		return s.ask(ctx, "elicitation/create", `{"message":`+cmp.Or(args.Get("message").Raw, `"Well?"`)+`,"requestedSchema":`+schema+`}`, params)
	case "roots":
		return s.ask(ctx, "roots/list", "{}", params)
	case "env":
		return say(environment(args.Get("name").Str)), nil
	case "add":
		return say("done"), s.add(ctx, args.Get("name").Str)
	default:
		return textResult(quote(args.Raw), `,"structuredContent":`+cmp.Or(args.Raw, "{}")), nil
	}
	return say("done"), nil
}

// bigOrder marks a result that an inflating transport is to fill in.
const bigOrder = "big"

// An inflating transport makes big results after package jsonrpc, which would
// not send one beyond its limit, has seen them.
type inflating struct{ jsonrpc.Transport }

func (t inflating) Send(ctx context.Context, m jsonrpc.Message) error {
	if order, ok := bytes.CutPrefix(m.Body, []byte(bigOrder)); ok {
		args := gjson.ParseBytes(order)
		m.Body = []byte(textResult(bigText(int(args.Get("bytes").Int()), int(args.Get("line").Int())), ""))
	}
	return t.Transport.Send(ctx, m)
}

func bigText(size, line int) string {
	if line <= 0 {
		return `"` + strings.Repeat("x", size) + `"`
	}
	return `"` + strings.Repeat(strings.Repeat("x", line-1)+`\n`, size/line) + strings.Repeat("x", size%line) + `"`
}

func environment(name string) string {
	if name != "" {
		return os.Getenv(name)
	}
	dir, _ := os.Getwd()
	return dir
}

func (s *session) sleepInSteps(ctx context.Context, args gjson.Result, token string) {
	steps := args.Get("steps").Int()
	for step := range max(steps, 1) {
		sleep(ctx, time.Duration(args.Get("ms").Int())*time.Millisecond/time.Duration(max(steps, 1)))
		if steps > 0 && token != "" {
			progress := fmt.Appendf(nil, `{"progressToken":%s,"progress":%d,"total":%d,"message":"step %[2]d"}`, token, step+1, steps)
			_ = s.conn.Notify(ctx, "notifications/progress", progress)
		}
	}
}

func (s *session) ask(ctx context.Context, method, question string, params gjson.Result) (string, error) {
	if !s.stateless {
		answer, err := s.conn.Call(ctx, method, []byte(question))
		return say(string(answer)), err
	}
	if params.Get("requestState").Str == "asked" {
		return say(params.Get("inputResponses.q").Raw), nil
	}
	return `{"resultType":"input_required","requestState":"asked","inputRequests":{"q":{"method":"` + method + `","params":` + question + `}}}`, nil
}

func (s *session) add(ctx context.Context, name string) error {
	s.mu.Lock()
	s.listing = append(s.listing, describeTool(name))
	s.mu.Unlock()
	return s.conn.Notify(ctx, "notifications/tools/list_changed", nil)
}
