package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Repair parses each array or object that a model sent as a string of JSON, where the
// schema takes no string. Models often make that mistake. All other bytes of the
// arguments stay. The schema must come from [Input].
func Repair(schema, arguments json.RawMessage) json.RawMessage {
	text := rawjson.String(arguments)
	if !strings.Contains(text, `"[`) && !strings.Contains(text, `"{`) {
		return arguments
	}
	root := newDocument(rawjson.String(schema))
	start := len(text) - len(strings.TrimLeft(text, " \t\r\n"))
	value := gjson.Parse(text[start:])
	value.Index = start
	return rawjson.Bytes(rawjson.Apply(text, repairs(root, root, value, 0)))
}

func repairs(root, s *document, value gjson.Result, depth int) (splices []rawjson.Splice) {
	if s == nil || depth > maxDepth || value.Type != gjson.JSON && !isQuotedJSON(value) {
		return nil
	}
	alternatives := root.alternatives(s)
	if value.Type == gjson.String {
		if strings.Contains(jsonStarts(alternatives), value.Str[:1]) && rawjson.Valid(value.Str) {
			return []rawjson.Splice{rawjson.Replace(value, value.Str)}
		}
		return nil
	}
	for key, member := range value.ForEach {
		// A member is repaired only where the alternatives leave no doubt about its schema.
		var candidates []*document
		for _, alternative := range alternatives {
			candidate := alternative.child("properties").child(key.Str)
			if value.IsArray() && alternative.child("prefixItems") == nil {
				candidate = alternative.child("items")
			}
			if candidate != nil {
				candidates = append(candidates, candidate)
			}
		}
		if len(candidates) == 1 {
			splices = append(splices, repairs(root, candidates[0], member, depth+1)...)
		}
	}
	return splices
}

// JSONArguments returns, for each argument that [Repair] would parse, the
// characters with which its JSON may start. Pi checks arguments before we see
// them, so the bridge has to parse these first.
func JSONArguments(schema json.RawMessage) map[string]string {
	text := rawjson.String(schema)
	if !strings.Contains(text, `"array"`) && strings.Count(text, `"object"`) < 2 {
		return nil // Most tools take neither, and Pi waits for this while it starts.
	}
	root := newDocument(text)
	found := map[string]string{}
	for _, property := range rawjson.ParseObject(gjson.Get(text, "properties").Raw) {
		if starts := jsonStarts(root.alternatives(newDocument(property.Value))); starts != "" {
			found[property.Key] = starts
		}
	}
	return found
}

// jsonStarts returns "[" if one of the schemas takes an array and "{" if one takes
// an object, unless one of them takes a string.
func jsonStarts(alternatives []*document) string {
	takes := func(kind string) bool {
		return slices.ContainsFunc(alternatives, func(s *document) bool {
			return s.child("type") == nil || strings.Contains(s.child("type").text, kind)
		})
	}
	starts := ""
	if takes(`"array"`) && !takes(`"string"`) {
		starts += "["
	}
	if takes(`"object"`) && !takes(`"string"`) {
		starts += "{"
	}
	return starts
}

func isQuotedJSON(value gjson.Result) bool {
	return strings.HasPrefix(value.Str, "[") || strings.HasPrefix(value.Str, "{")
}

// alternatives returns the schemas that s leads to through $ref, anyOf, oneOf and allOf.
// It stops at each schema that has a type.
func (d *document) alternatives(s *document) (found []*document) {
	seen := map[*document]bool{}
	for queue := []*document{s}; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if seen[s] {
			continue
		}
		seen[s] = true
		next := d.branches(s)
		if s.child("type") != nil || len(next) == 0 {
			found = append(found, s)
		} else {
			queue = append(queue, next...)
		}
	}
	return found
}
