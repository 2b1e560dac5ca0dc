package serve

// A stateless client cannot receive requests. To ask it a question, we return the
// question as the result of its request. The client then repeats the request with
// the answer and the random key that we gave it.
//
// A server's question comes in the middle of a call, which must not be made twice,
// so the call waits in the background for the next round.
//
// Our own approval question comes before anything is sent. Waiting there would block
// every other question for a client that may never return. So the attempt ends, and
// the next round starts a new attempt that already has the answer.

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// abandonedAfter is how long an exchange waits for its client to come back.
const abandonedAfter = time.Hour

// inputKey names the one question of a result.
const inputKey = "input"

// An exchange is a stateless request over all of its rounds. It keeps the first
// round's params, so an answer is never applied to another call.
type exchange struct {
	method method
	first  *request
	latest atomic.Pointer[request]
	// answers holds the answers to our own questions, keyed by the question's params.
	answers map[string]json.RawMessage
	attempt *attempt

	// These are set between two rounds.
	asked  question
	expiry *time.Timer
}

// An attempt is one run of an exchange's method.
type attempt struct {
	cancel    context.CancelCauseFunc
	questions chan question // a server's

	done      chan struct{} // closed when the rest is set
	result    json.RawMessage
	err       error
	postponed json.RawMessage // our question, if that is what ended it
}

type question struct {
	params json.RawMessage
	answer chan json.RawMessage // nil for our own
}

// mayAsk lets a method ask a stateless client questions.
func (s *session) mayAsk(m method) method {
	return func(ctx context.Context, r *request) (json.RawMessage, error) {
		state := r.text("requestState")
		canAsk := r.stateless && (state != "" || hasForms(r.meta.Get(metaPrefix+"clientCapabilities")))
		if !canAsk {
			return m(ctx, r)
		}
		x := &exchange{method: m, first: r, answers: map[string]json.RawMessage{}}
		if state != "" {
			x = s.takeSuspended(state)
		}
		if x == nil {
			return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, `the "requestState" is unknown or has expired; send the request without it`)
		}
		x.latest.Store(r)
		answer := []byte(cmp.Or(rawjson.ParseObject(r.params.Get("inputResponses")).Get(inputKey), `{"action":"cancel"}`))
		switch {
		case state == "":
			s.startAttempt(x)
		case x.asked.answer == nil:
			x.answers[string(x.asked.params)] = answer
			s.startAttempt(x)
		default:
			x.asked.answer <- answer
		}
		return s.finishRound(ctx, x)
	}
}

func (s *session) startAttempt(x *exchange) {
	ctx, cancel := context.WithCancelCause(s.life)
	a := &attempt{cancel: cancel, questions: make(chan question), done: make(chan struct{})}
	x.attempt = a
	r := *x.first
	answerOrPostpone := func(_ context.Context, params json.RawMessage) (json.RawMessage, error) {
		if answer, ok := x.answers[string(params)]; ok {
			return answer, nil
		}
		a.postponed = params
		cancel(authz.ErrPostponed)
		return nil, authz.ErrPostponed
	}
	r.caller = askable(r.caller, r.meta.Get(metaPrefix+"clientCapabilities"), answerOrPostpone, a.relay)
	r.progress = func(params json.RawMessage) {
		if progress := x.latest.Load().progress; progress != nil {
			progress(params)
		}
	}
	s.background.Go(func() {
		defer cancel(nil)
		defer close(a.done)
		a.result, a.err = x.method(ctx, &r)
	})
}

// relay hands a server's question to the round that is open, or to the next.
func (a *attempt) relay(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	q := question{params, make(chan json.RawMessage, 1)}
	select {
	case a.questions <- q:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// finishRound returns the method's result, or the next question.
func (s *session) finishRound(ctx context.Context, x *exchange) (json.RawMessage, error) {
	a := x.attempt
	select {
	case <-ctx.Done():
		a.cancel(nil)
		return nil, context.Cause(ctx)
	case x.asked = <-a.questions:
	case <-a.done:
		if a.postponed == nil {
			return a.result, a.err
		}
		x.asked = question{params: a.postponed}
	}
	state := rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.suspended[state] = x
	x.expiry = time.AfterFunc(abandonedAfter, func() {
		if s.takeSuspended(state) != nil {
			a.cancel(nil)
		}
	})
	return jsonrpc.Marshal(object{
		"resultType": "input_required", "requestState": state,
		"inputRequests": object{inputKey: object{"method": methodElicit, "params": x.asked.params}},
	})
}

func (s *session) takeSuspended(state string) *exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	x := s.suspended[state]
	if x != nil {
		x.expiry.Stop()
		delete(s.suspended, state)
	}
	return x
}
