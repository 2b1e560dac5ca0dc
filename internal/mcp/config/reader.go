package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A reader turns JSON values into Go values. It collects what is wrong
// instead of stopping, so that the code which uses it reads like a table.
// Its messages name keys and types, never values.
type reader struct {
	errors  []problem.Problem
	ignored []problem.Problem
}

func (r *reader) fail(v jsonfile.Value, message, next string) {
	r.errors = append(r.errors, v.Problem(message, next))
}

// firstError returns the first problem without its position, for text that is not in a file yet.
func (r *reader) firstError() error {
	if len(r.errors) == 0 {
		return nil
	}
	return problem.Problem{Message: r.errors[0].Message, Next: r.errors[0].Next}
}

func (r *reader) expect(v jsonfile.Value, ok bool, what string) bool {
	if !ok {
		r.fail(v, fmt.Sprintf("%q is %s", v.Key, v.Kind()), "make it "+what)
	}
	return ok
}

func (r *reader) note(v jsonfile.Value, message, next string) {
	r.ignored = append(r.ignored, v.Problem(message, next))
}

// members returns an object's members, without the null ones.
func members(object jsonfile.Value) []jsonfile.Value {
	return slices.DeleteFunc(object.Members(), jsonfile.Value.IsNull)
}

// object returns the members of an object that may be missing.
func (r *reader) object(v jsonfile.Value) []jsonfile.Value {
	r.expect(v, v.IsObject() || !v.Exists() || v.IsNull(), "an object")
	return members(v)
}

func (r *reader) flag(v jsonfile.Value) bool {
	return r.expect(v, v.IsBool(), "true or false") && v.Bool()
}

func (r *reader) text(v jsonfile.Value) string {
	r.expect(v, v.IsString(), "a string")
	return v.Str
}

// word reads an argument or a variable's value, which people also write
// without quotes: "PORT": 3334.
func (r *reader) word(v jsonfile.Value) string {
	if v.IsNumber() || v.IsBool() {
		return v.Raw
	}
	return r.text(v)
}

// words reads a list. The result is not nil, even if it is empty.
func (r *reader) words(v jsonfile.Value) []string {
	r.expect(v, v.IsArray(), "a list of strings")
	words := []string{}
	for _, item := range v.Items() {
		item.Key = fmt.Sprintf("%s[%d]", v.Key, len(words))
		words = append(words, r.word(item))
	}
	return words
}

// optionalWords is words for a list that may be missing, which gives nil.
func (r *reader) optionalWords(v jsonfile.Value) []string {
	if !v.Exists() || v.IsNull() {
		return nil
	}
	return r.words(v)
}

// allOrSome reads true, false or a list of names.
func (r *reader) allOrSome(v jsonfile.Value) (all bool, some []string) {
	if r.expect(v, v.IsBool() || v.IsArray(), "true, false or a list of names") && v.IsArray() {
		return false, r.words(v)
	}
	return v.IsBool() && v.Bool(), nil
}

// ruleAt returns a rule with no pattern yet, that says which key it comes from and where v is written.
func ruleAt(key string, v jsonfile.Value) policy.Rule {
	at := v.Problem("", "")
	return policy.Rule{Key: key, Scope: policy.ServerEntry, File: at.File, Line: at.Line}
}

// rules reads a list of tools as one rule for each. The list may be missing. An
// item that is written in another program's manner still restricts as it was meant to.
func (r *reader) rules(v jsonfile.Value, action policy.Action) []policy.Rule {
	var rules, exclusions []policy.Rule
	items := v.Items()
	for i, item := range r.optionalWords(v) {
		at := ruleAt(v.Key, items[i])
		for _, pattern := range splitItem(item) {
			excluded, isNegated := strings.CutPrefix(pattern, "!")
			switch {
			case isNegated && action == policy.Allow:
				exclusions = append(exclusions, at.Each(policy.Deny, excluded)...)
			case pattern == "destructive" && action == policy.Ask:
				rules = append(rules, at.Each(action, pattern, "*(destructive)")...)
			default:
				rules = append(rules, at.Each(action, pattern)...)
			}
		}
	}
	return append(rules, exclusions...) // The last rule that matches decides.
}

// splitItem returns an item of a list of tools and, if it is "a, b", each of its names too.
func splitItem(item string) []string {
	patterns := []string{item}
	if strings.Contains(item, "(") { // The commas are between conditions.
		return patterns
	}
	for name := range strings.SplitSeq(item, ",") {
		patterns = names.AppendNew(patterns, strings.TrimSpace(name))
	}
	return patterns
}

// only reads a list of the only tools that may be used.
func (r *reader) only(v jsonfile.Value) []policy.Rule {
	return append(ruleAt(v.Key, v).Each(policy.Deny, "*"), r.rules(v, policy.Allow)...)
}

// approvals reads approveTools. The result is not nil, even if it is empty.
func (r *reader) approvals(v jsonfile.Value) []policy.Rule {
	switch {
	case v.Str == "destructive":
		return ruleAt(v.Key, v).Each(policy.Ask, "*(destructive)")
	case v.IsArray():
		return append([]policy.Rule{}, r.rules(v, policy.Ask)...)
	}
	if all, _ := r.allOrSome(v); all {
		return ruleAt(v.Key, v).Each(policy.Ask, "*")
	}
	return []policy.Rule{}
}

func (r *reader) pairs(v jsonfile.Value) []pair {
	var pairs []pair
	for _, member := range r.object(v) {
		pairs = append(pairs, pair{member.Key, r.word(member)})
	}
	return pairs
}

// largest is more than any count or number of milliseconds that people mean,
// and small enough for an int and a Duration.
const largest = 1<<31 - 1

// number reads a number, which people also write in quotes.
func (r *reader) number(v jsonfile.Value) float64 {
	n := v.Result
	if v.IsString() && rawjson.Valid(v.Str) {
		n = gjson.Parse(v.Str)
	}
	if r.expect(v, n.Type == gjson.Number, "a number") && n.Num < 0 {
		r.fail(v, fmt.Sprintf("%q is negative", v.Key), "make it zero or more")
	}
	return min(max(n.Num, 0), largest)
}

func (r *reader) duration(v jsonfile.Value, unit time.Duration) time.Duration {
	return time.Duration(min(r.number(v)*float64(unit), largest*float64(time.Millisecond)))
}

func oneOf[T ~string](r *reader, v jsonfile.Value, choices ...T) T {
	if v.IsString() && slices.Contains(choices, T(v.Str)) {
		return T(v.Str)
	}
	quoted := make([]string, len(choices))
	for i, choice := range choices {
		quoted[i] = fmt.Sprintf("%q", choice)
	}
	r.fail(v, fmt.Sprintf("%q has an unknown value", v.Key), "make it one of "+strings.Join(quoted, ", "))
	return ""
}

func (r *reader) prefixMode(v jsonfile.Value) names.PrefixMode {
	return oneOf(r, v, names.PrefixServer, names.PrefixShort, names.PrefixNone, names.PrefixMCP)
}
