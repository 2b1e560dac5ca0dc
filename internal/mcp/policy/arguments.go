package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// maxArgumentDepth bounds the work of reading arguments, which grows with their depth.
const maxArgumentDepth = 64

// arguments holds a call's arguments for one decision. They are parsed when the first
// condition needs them.
type arguments struct {
	raw   json.RawMessage
	files files

	// list and byName are nil until raw has been read.
	list   []*argument
	byName map[string]*argument
	// fault says why servers might read the arguments differently from us.
	fault string
}

// An argument is all the values under one name. A list has many.
type argument struct {
	// name has the keys that lead to the values, with dots between them.
	name string
	// shape is nil if the schema does not declare the argument, or is not known.
	shape  *schema.Shape
	isPath bool
	values []*value
}

// A value is a string, a number or a boolean somewhere in the arguments.
type value struct {
	text   string
	origin origin
	// declared says that the schema has the argument, so that the server will use the value.
	declared bool

	// The rest is worked out at the first need, and then serves every rule.
	folded   string
	readings []reading
}

// An origin says how a value comes to the server.
type origin uint8

const (
	given origin = iota
	// byDefault is the schema's default for an argument that is missing.
	byDefault
	// derived is what a server may make of what was given: a key, or what is
	// inside JSON that was sent as a string.
	derived
	// absent stands for an item of a list that is null, or lacks the argument.
	absent
)

func newArguments(raw json.RawMessage, folders func() []string, ws *workspace.Workspace) *arguments {
	return &arguments{raw: raw, files: files{workspace: ws, serverFolders: folders}}
}

// read returns the arguments of a call of the tool.
func (a *arguments) read(tool names.Tool) []*argument {
	if a.byName != nil {
		return a.list
	}
	a.byName = map[string]*argument{}
	text := strings.TrimSpace(rawjson.String(a.raw))
	if !rawjson.Valid(text) || !rawjson.IsObject(text) {
		a.fault = "the arguments are not a JSON object"
		return nil
	}
	var shape *schema.Shape
	if tool.Schema != nil {
		shape = schema.ShapeOf(tool.Schema)
	}
	a.addMembers(place{shape: shape}, gjson.Parse(text))
	return a.list
}

// place is a position within the arguments.
type place struct {
	name   string
	shape  *schema.Shape
	depth  int
	origin origin
	inList bool
}

func (p place) member(key string) place {
	p.shape = p.shape.Property(key)
	if p.depth > 0 {
		key = printable.Truncate(p.name, maxPattern) + "." + key
	}
	p.name = key
	p.depth++
	return p
}

func (p place) as(origin origin) place {
	p.origin = max(p.origin, origin)
	return p
}

func (a *arguments) add(at place, v gjson.Result) {
	switch {
	case at.depth > maxArgumentDepth:
		a.fail(at, fmt.Sprintf("the arguments are nested more than %d levels deep", maxArgumentDepth))
	case v.IsArray():
		at.depth++
		at.inList = true
		for _, item := range v.ForEach {
			if item.Type == gjson.Null && at.origin == given {
				a.addValue(at.as(absent), "")
			}
			a.add(at, item)
		}
	case v.IsObject():
		if at.shape.Takes("string") && !at.shape.Takes("object") { // A database may read {"$ne": "a"} as a query.
			a.addValue(at, v.Raw)
		}
		a.addMembers(at, v)
	case v.Type == gjson.String:
		a.addValue(at, v.Str)
		inner := gjson.Parse(v.Str)
		if at.origin == given && inner.Type == gjson.JSON && rawjson.Valid(v.Str) {
			a.add(at.as(derived), inner)
		}
	case v.Type != gjson.Null:
		a.addValue(at, v.Raw)
		if v.String() != v.Raw { // A server that wants a string may print 100.0 as 100.
			a.addValue(at.as(derived), v.String())
		}
	}
}

// fail records a fault in the arguments. A fault in JSON that is only the content of a
// string, or in a default, is ignored.
func (a *arguments) fail(at place, fault string) {
	if at.origin == given {
		a.fault = fault
	}
}

func (a *arguments) addMembers(at place, object gjson.Result) {
	seen := map[string]bool{}
	present := map[string]bool{}
	for key, member := range rawjson.Members(object) {
		if seen[foldCase(key)] {
			a.fail(at, fmt.Sprintf("the key %.100q is repeated in the arguments", key))
		}
		seen[foldCase(key)] = true
		// Many servers take an empty value for a missing one.
		present[key] = !slices.Contains([]string{"null", `""`, "[]"}, member.Raw)
		if at.depth > 0 {
			a.addValue(at.as(derived), key)
		}
		a.add(at.member(key), member)
	}
	for _, key := range at.shape.Names() {
		if !present[key] && at.origin == given {
			a.addDefaults(at.member(key).as(byDefault), 1)
			if at.inList && len(at.shape.Property(key).Defaults()) == 0 {
				a.addValue(at.member(key).as(absent), "")
			}
		}
	}
}

// addDefaults adds the defaults of a missing argument and, down to a few levels, of its members.
func (a *arguments) addDefaults(at place, level int) {
	for _, text := range at.shape.Defaults() {
		a.add(at, gjson.Parse(text))
	}
	if level < 3 && !at.shape.Takes("array") {
		for _, key := range at.shape.Names() {
			a.addDefaults(at.member(key), level+1)
		}
	}
}

func (a *arguments) addValue(at place, text string) {
	arg := a.byName[at.name]
	if arg == nil {
		arg = &argument{name: at.name, shape: at.shape, isPath: IsPathArgument(at.name, at.shape)}
		a.byName[at.name] = arg
		a.list = append(a.list, arg)
	}
	arg.values = append(arg.values, &value{text: text, origin: at.origin, declared: at.shape != nil})
}

// hasFollowedPaths reports whether a condition has looked up the call's paths on the disk.
func (a *arguments) hasFollowedPaths() bool {
	return a != nil && a.files.reader != nil && slices.ContainsFunc(a.list, func(arg *argument) bool { return arg.isPath })
}

// has reports whether the call gives a value for the condition's argument.
func (a *arguments) has(c condition, tool names.Tool) bool {
	return c.isForAnyArgument() || slices.ContainsFunc(a.read(tool), func(arg *argument) bool { return c.selects(arg.name) })
}

// allMatch evaluates NAME=GLOB for an allow. It is true if the call gives a declared
// argument of that name, and every value that the server might use for it matches
// exactly.
func (a *arguments) allMatch(c condition, tool names.Tool) bool {
	found := false
	for _, arg := range a.read(tool) {
		if !c.maySelect(arg.name) {
			continue
		}
		for _, v := range arg.values {
			irrelevantDefault := v.origin == byDefault && (c.isForAnyArgument() || v.text == "")
			if v.origin == absent && slices.Equal(c.names, []string{arg.name}) {
				return false // One item's value must not carry the others through.
			}
			if v.origin >= derived || irrelevantDefault {
				continue
			}
			if !a.files.matchesExactly(c.glob, arg, v, mayMove(tool)) {
				return false
			}
			usedByServer := v.origin == given && (v.declared || tool.Schema == nil)
			found = found || (usedByServer && c.selects(arg.name))
		}
	}
	return found
}

// anyMatches evaluates NAME=GLOB for a deny or an ask. It matches if any value matches,
// in any way that a server might read it.
func (a *arguments) anyMatches(c condition, tool names.Tool) match {
	var best match
	var pathArguments []*argument
	for _, arg := range a.read(tool) {
		selected := c.maySelect(arg.name)
		if arg.isPath && (selected || c.namesPaths()) {
			pathArguments = append(pathArguments, arg)
		}
		// A rule on "path" is meant to protect files, also from a tool that calls them "source".
		if !selected && (!arg.isPath || !c.namesPaths() || c.isDeclaredBy(tool)) {
			continue
		}
		for _, v := range arg.values {
			m := a.files.matchLoosely(c, arg, v, mayMove(tool))
			switch {
			case m.certainty == possibleMatch && selected:
				return m
			case m.certainty == possibleMatch:
				best = unknown(fmt.Sprintf("the tool has no argument %q, and its path %.64q matches", c.name(), arg.name))
			case m.certainty == unknownMatch:
				best = m
			}
		}
	}
	// Only a glob with a folder in it can come to match by a move.
	if len(pathArguments) > 1 && mayMove(tool) && c.glob.url == nil && strings.Contains(c.glob.path, "/") {
		if moved := a.files.matchMoves(c.glob, pathArguments); moved.certainty > best.certainty {
			return moved
		}
	}
	return best
}

// mayMove reports whether a tool might move or delete what a path names.
func mayMove(tool names.Tool) bool { return !names.ReadOnly(tool.Hints) }

func foldCase(text string) string { return strings.ToLower(strings.ToUpper(text)) }

// foldText is [paths.Fold], and also makes every run of white space one space.
func foldText(text string) string {
	previous := 'x'
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '\ufeff' {
			r = ' '
		}
		if r == ' ' && previous == ' ' {
			return -1
		}
		previous = r
		return r
	}, paths.Fold(text))
}

// IsPathArgument reports whether an argument's name or its schema says that it holds a path.
func IsPathArgument(name string, shape *schema.Shape) bool {
	if isPathName(name) || strings.Contains(shape.Text("format"), "path") {
		return true
	}
	description := " " + strings.ToLower(shape.Text("description"))
	phrases := []string{" path to the ", " path of the ", " file path", " directory path", " absolute path", " where to write", " where to save"}
	return !strings.Contains(description, "pattern") && slices.ContainsFunc(phrases, func(phrase string) bool {
		// Further on, a description is often about another argument.
		at := strings.Index(description, phrase)
		return at >= 0 && at < 24
	})
}

var pathWords = strings.Fields("path file filepath filename dir dirname directory directorie folder " +
	"infile outfile indir outdir cwd workdir root source src destination dest dst")

// isPathName goes by the last word of a name, such as outputPath or work_dir.
func isPathName(name string) bool { return endsInOneOf(name, pathWords) }

var proseWords = strings.Fields("content text string str body message description title comment code line replacement")

// isProse reports whether the argument is text to be written somewhere, such as
// newText. Its value may read like a folder, but the tool will not move that folder.
func (arg *argument) isProse() bool {
	return arg.shape != nil && !arg.isPath && endsInOneOf(arg.name, proseWords)
}

// endsInOneOf reports whether the last word of an argument's name, in the singular, is one of the words.
func endsInOneOf(name string, words []string) bool {
	name = strings.TrimRight(name, "*?0123456789_")
	for _, ending := range []string{"s", "Name", "_name"} {
		name = strings.TrimSuffix(name, ending)
	}
	start := strings.LastIndexFunc(name, func(r rune) bool { return !unicode.IsLower(r) })
	lastWord := strings.Trim(name[max(start, 0):], "_-.*")
	return slices.Contains(words, strings.ToLower(lastWord)) || slices.Contains(words, strings.ToLower(name))
}
