package jsonrpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

func echo(_ context.Context, r *Request) (json.RawMessage, error) { return r.Params, nil }

// wire starts a connection and returns the other ends of its pipes.
func wire(t *testing.T, options Options) (*Conn, *io.PipeReader, *io.PipeWriter) {
	in, toConn := io.Pipe()
	fromConn, out := io.Pipe()
	c := New(in, out, options)
	go func() { _ = c.Run(t.Context()) }()
	t.Cleanup(func() { toConn.Close(); fromConn.Close(); out.Close() })
	return c, fromConn, toConn
}

// pair returns a client connected to a server.
func pair(t *testing.T, server Options) *Conn {
	_, r, w := wire(t, server)
	c := New(r, w, Options{})
	go func() { _ = c.Run(t.Context()) }()
	return c
}

func TestValuesPassByteForByte(t *testing.T) {
	c := pair(t, Options{Calls: map[string]Handler{"echo": echo}})
	big := strings.Repeat("x", 3<<20)
	for in, want := range map[string]string{
		`{"z":9007199254740993, "a":1.0,"a":"<\u00e9>"}`: `{"z":9007199254740993, "a":1.0,"a":"<\u00e9>"}`,
		"{\r\n\"a\": \"\\n\"\n}":                         `{  "a": "\n" }`,
		"[\n\"" + big + `"]`:                             `[ "` + big + `"]`,
		"":                                               "null",
	} {
		if got, err := c.Call(t.Context(), "echo", []byte(in)); err != nil || string(got) != want {
			t.Errorf("echo %.50q = %.50q, %v", in, got, err)
		}
	}
}

func TestTheLargestValueCrossesAndALargerOneIsNotSent(t *testing.T) {
	c := pair(t, Options{Calls: map[string]Handler{"echo": echo}})
	value := []byte(`"` + strings.Repeat("x", MaxMessage-2) + `" `)
	if _, err := c.Call(t.Context(), "echo", value); !errors.Is(err, ErrTooLarge) {
		t.Errorf("one byte more: %v", err)
	}
	if got, err := c.Call(t.Context(), "echo", value[:MaxMessage]); len(got) != MaxMessage {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestCallsRunInParallelAndAreAnsweredOutOfOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sleep := Handle(func(_ context.Context, s []time.Duration) (time.Duration, error) {
			time.Sleep(s[0])
			return s[0], nil
		})
		c := pair(t, Options{Calls: map[string]Handler{"sleep": sleep}})
		start := time.Now()
		var calls sync.WaitGroup
		for d := 64 * time.Second; d > 0; d -= time.Second {
			calls.Go(func() {
				got, err := Call[time.Duration](t.Context(), c, "sleep", []time.Duration{d})
				if err != nil || got != d || time.Since(start) != d {
					t.Errorf("sleep %v = %v, %v after %v", d, got, err, time.Since(start))
				}
			})
		}
		calls.Wait()
	})
}

func TestNotificationsAreHandledBeforeLaterMessages(t *testing.T) {
	var seen []int
	c := pair(t, Options{
		Notifications: map[string]Listener{"add": Listen(func(n []int) { seen = append(seen, n...) })},
		Calls:         map[string]Handler{"seen": Handle(func(context.Context, any) ([]int, error) { return seen, nil })},
	})
	var want []int
	for n := range 100 {
		want = append(want, n)
		if err := Notify(t.Context(), c, "add", []int{n}); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := Call[[]int](t.Context(), c, "seen", nil); err != nil || !slices.Equal(got, want) {
		t.Errorf("seen = %v, %v", got, err)
	}
}

func TestCancellationReachesTheHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause := make(chan error, 1)
		c := pair(t, Options{Calls: map[string]Handler{
			"hang": func(ctx context.Context, _ *Request) (json.RawMessage, error) {
				<-ctx.Done()
				cause <- context.Cause(ctx)
				return nil, nil
			},
		}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := c.Call(ctx, "hang", nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the call ended with %v", err)
		}
		if err := <-cause; !errors.Is(err, context.Canceled) {
			t.Errorf("the handler ended with %v", err)
		}
	})
}

func TestAPanicFailsOnlyItsOwnCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := pair(t, Options{
			Calls: map[string]Handler{
				"bad":  func(context.Context, *Request) (json.RawMessage, error) { panic("out of range") },
				"good": func(context.Context, *Request) (json.RawMessage, error) { return []byte("1"), nil },
			},
			Notifications: map[string]Listener{"bad": func(json.RawMessage) { panic("out of range") }},
		})
		assert.NoError(t, c.Notify(t.Context(), "bad", nil))
		if _, err := c.Call(t.Context(), "bad", nil); err == nil || !strings.Contains(err.Error(), "out of range") {
			t.Errorf("the call ended with %v", err)
		}
		result, err := c.Call(t.Context(), "good", nil)
		assert.NoError(t, err)
		assert.Equal(t, string(result), "1")
	})
}

func TestACallToAPeerThatDoesNotReadEndsAndLeavesWholeLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r, _ := wire(t, Options{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := c.Call(ctx, "m", nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the call ended with %v", err)
		}
		expectLines(t, r, `{"jsonrpc":"2.0","id":1,"method":"m"}`,
			`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	})
}

func expectLines(t *testing.T, r io.Reader, want ...string) {
	t.Helper()
	lines := NewLineReader(r)
	for _, w := range want {
		if got, err := lines.Next(); err != nil || string(got) != w {
			t.Errorf("read %s, %v\nwant %s", got, err, w)
		}
	}
}

func TestAnswers(t *testing.T) {
	deep := strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20)
	huge := `{"text":"\"}` + strings.Repeat("x", MaxMessage+8<<10) + `","id":9}`
	for _, test := range []struct{ name, lines, want string }{
		{"after noise", "[boot] ready\n\n{\"id\":1,\"result\":0}\n42\n" + `{"jsonrpc":"2.0","id":1,"result":[1]}`, "[1]"},
		{"with a byte-order mark", "\ufeff" + `{"jsonrpc":"2.0","id":1,"result":2}` + "\r", "2"},
		{"with the id as a string", `{"jsonrpc":"2.0","id":"1","result":3,"error":null}`, "3"},
		{"with an error", `{"jsonrpc":"2.0","id":1,"error":{"code":5,"message":"no"}}`, "no"},
		{"with a bare error", `{"jsonrpc":"2.0","id":1,"error":"no"}`, "no"},
		{"malformed", `{"result":{"n":NaN},"jsonrpc":"2.0","id":1}`, ErrMalformed.Error()},
		{"cut short", `{"jsonrpc":"2.0","id":1,"result":{"a`, ErrMalformed.Error()},
		{"too deep", `{"result":` + deep + `,"jsonrpc":"2.0","id":1}`, ErrTooDeep.Error()},
		{"too large", `{"result":` + huge + `,"jsonrpc":"2.0","id":1}`, ErrTooLarge.Error()},
	} {
		t.Run(test.name, func(t *testing.T) {
			c, r, w := wire(t, Options{})
			go func() {
				calls := NewLineReader(r)
				for _, reply := range []string{test.lines, `{"jsonrpc":"2.0","id":2,"result":"next"}`} {
					_, _ = calls.Next()
					_, _ = io.WriteString(w, reply+"\n")
				}
			}()
			got, err := c.Call(t.Context(), "m", nil)
			if err != nil {
				got = []byte(err.Error())
			}
			if string(got) != test.want {
				t.Errorf("got %.80s, want %s", got, test.want)
			}
			if got, err := c.Call(t.Context(), "m", nil); string(got) != `"next"` {
				t.Errorf("the next call got %s, %v", got, err)
			}
		})
	}
}

func TestCallsThatCannotBeServed(t *testing.T) {
	_, r, w := wire(t, Options{Calls: map[string]Handler{
		"typed": Handle(func(context.Context, []int) (int, error) { return 0, errors.New("a <b>") }),
		"coded": Handle(func(context.Context, any) (int, error) {
			return 0, fmt.Errorf("wrapped: %w", &Error{Code: 7, Message: "m", Data: []byte("1.0")})
		}),
	}})
	for call, failure := range map[string]string{
		`"method":"none"`:                `{"code":-32601,"message":"unknown method \"none\""}`,
		`"method":"typed"`:               `{"code":-32603,"message":"a <b>"}`,
		`"method":"typed","params":[1,]`: `{"code":-32600,"message":"the message is not valid JSON"}`,
		`"method":"coded"`:               `{"code":7,"message":"m","data":1.0}`,
	} {
		fmt.Fprintf(w, `{"jsonrpc":"2.0",%s,"id":"a"}`+"\n", call)
		expectLines(t, r, `{"jsonrpc":"2.0","id":"a","error":`+failure+`}`)
	}
	// The decoder varies its wording on purpose, so only the code is fixed.
	fmt.Fprintln(w, `{"jsonrpc":"2.0","method":"typed","params":{},"id":"a"}`)
	line, _ := NewLineReader(r).Next()
	assert.Equal(t, gjson.GetBytes(line, "error.code").Int(), CodeInvalidParams)
}

func TestTheEndOfInputFailsCalls(t *testing.T) {
	c, r, w := wire(t, Options{})
	go func() { _, _ = NewLineReader(r).Next(); w.Close() }()
	for range 2 {
		if _, err := c.Call(t.Context(), "m", nil); !errors.Is(err, ErrClosed) {
			t.Errorf("the call ended with %v", err)
		}
	}
}

func TestHandlersLingerAfterTheEndOfInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		in := `{"jsonrpc":"2.0","id":1,"method":"slow"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"hang"}`
		c := New(strings.NewReader(in), &out, Options{Linger: time.Minute, Calls: map[string]Handler{
			"slow": func(ctx context.Context, _ *Request) (json.RawMessage, error) {
				time.Sleep(time.Second)
				return nil, ctx.Err()
			},
			"hang": func(ctx context.Context, _ *Request) (json.RawMessage, error) { <-ctx.Done(); return nil, nil },
		}})
		if err := c.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		expectLines(t, strings.NewReader(out.String()), `{"jsonrpc":"2.0","id":1,"result":null}`)
	})
}

func TestSendingToAFullPipeEndsWithItsContext(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	defer r.Close()
	c := New(nil, w, Options{})
	params := []byte(`"` + strings.Repeat("x", 400) + `"`)
	for err == nil {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		err = c.Notify(ctx, "m", params)
		cancel()
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("ended with %v", err)
	}
}

func TestABatchIsTakenMessageByMessage(t *testing.T) {
	_, r, w := wire(t, Options{Calls: map[string]Handler{"echo": echo}})
	const call = `{"jsonrpc":"2.0","id":%d,"method":"echo","params":["]"]}`
	go fmt.Fprintf(w, "[]\n[0] "+call+"\n [ "+call+" , 5,[],"+call+" ]\n"+call+"\n", 9, 1, 2, 3)
	var got []string
	for lines := NewLineReader(r); len(got) < 3; {
		line, err := lines.Next()
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, string(open(line).id))
	}
	slices.Sort(got)
	if !slices.Equal(got, []string{"1", "2", "3"}) {
		t.Errorf("answered %v", got)
	}
}

func TestAnAnswerIsFoundInABatch(t *testing.T) {
	text := []byte(`[{"jsonrpc":"2.0","method":"notifications/progress"},{"jsonrpc":"2.0","id":7,"result":{}}]`)
	for id, want := range map[string]bool{"7": true, "8": false} {
		if got := (Message{ID: []byte(id)}).AnsweredBy(text); got != want {
			t.Errorf("call %s: got %v", id, got)
		}
	}
}
