package signature

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Missing returns the required parameters that arguments lack and that have no default.
func Missing(schema, arguments []byte) []string {
	root := gjson.ParseBytes(schema)
	properties := root.Get("properties").Map()
	return slices.DeleteFunc(missing(root, gjson.ParseBytes(arguments)), func(name string) bool {
		return properties[name].Get("default").Exists()
	})
}

func missing(schema, object gjson.Result) []string {
	var names []string
	given := object.Map()
	for _, name := range schema.Get("required").Array() {
		if !given[name.Str].Exists() {
			names = append(names, name.Str)
		}
	}
	return names
}

// Mismatch returns the first way in which arguments do not fit a schema, or "".
// It is for explaining a failure, not for refusing a call: it knows only the
// common keywords, and it also reports a property that the schema does not name.
func Mismatch(input, arguments []byte) string {
	c := &checker{resolve: schema.Resolver(string(input)), steps: maxSteps}
	return c.check(gjson.ParseBytes(input), gjson.ParseBytes(arguments), "arguments")
}

// maxSteps bounds a check, since references can form a loop.
const maxSteps = 2000

type checker struct {
	resolve func(reference string) string
	steps   int
}

func (c *checker) check(schema, value gjson.Result, path string) string {
	c.steps--
	if c.steps < 0 || !schema.IsObject() {
		return ""
	}
	if !hasType(schema, value) {
		return path + " has the wrong type"
	}
	if !isWithinLimits(schema, value) || !c.fitsOne(schema.Get("anyOf"), value) || !c.fitsOne(schema.Get("oneOf"), value) {
		return path + " has a value that is not allowed"
	}
	for _, part := range append(schema.Get("allOf").Array(), gjson.Parse(c.resolve(schema.Get(`\$ref`).Str))) {
		if mismatch := c.check(part, value, path); mismatch != "" {
			return mismatch
		}
	}
	if value.IsObject() {
		return c.checkObject(schema, value, path)
	}
	items := schema.Get("items")
	for i, element := range rawjson.Elements(value.Raw) {
		if mismatch := c.check(items, gjson.Parse(element), fmt.Sprintf("%s[%d]", path, i)); mismatch != "" {
			return mismatch
		}
	}
	return ""
}

func (c *checker) checkObject(schema, object gjson.Result, path string) string {
	if names := missing(schema, object); len(names) > 0 {
		return fmt.Sprintf("%s.%s is missing", path, names[0])
	}
	properties := schema.Get("properties").Map()
	rest := schema.Get("additionalProperties")
	for name, value := range rawjson.Members(object) {
		property, named := properties[name]
		closed := rest.Type == gjson.False || !rest.Exists() && len(properties) > 0
		if !named && closed {
			return fmt.Sprintf("%s.%.64s is not known", path, name)
		}
		if !named {
			property = rest
		}
		if mismatch := c.check(property, value, fmt.Sprintf("%s.%.64s", path, name)); mismatch != "" {
			return mismatch
		}
	}
	return ""
}

func (c *checker) fitsOne(choices, value gjson.Result) bool {
	return !choices.IsArray() || slices.ContainsFunc(choices.Array(), func(choice gjson.Result) bool {
		return c.check(choice, value, "") == ""
	})
}

func hasType(schema, value gjson.Result) bool {
	types := schema.Get("type").Array()
	return len(types) == 0 || slices.ContainsFunc(types, func(name gjson.Result) bool {
		switch name.Str {
		case "string":
			return value.Type == gjson.String
		case "number":
			return value.Type == gjson.Number
		case "integer":
			return value.Type == gjson.Number && value.Num == math.Trunc(value.Num)
		case "boolean":
			return value.IsBool()
		case "object":
			return value.IsObject()
		case "array":
			return value.IsArray()
		case "null":
			return value.Type == gjson.Null
		}
		return true
	})
}

func isWithinLimits(schema, value gjson.Result) bool {
	equal := func(other gjson.Result) bool {
		return other.Type == value.Type && other.Str == value.Str && other.Num == value.Num
	}
	between := func(n float64, least, most string) bool {
		low := schema.Get(least)
		high := schema.Get(most)
		return (low.Type != gjson.Number || n >= low.Num) && (high.Type != gjson.Number || n <= high.Num)
	}
	constant := schema.Get("const")
	values := schema.Get("enum")
	switch {
	case constant.Exists() && !equal(constant), values.IsArray() && !slices.ContainsFunc(values.Array(), equal):
		return false
	case value.Type == gjson.Number:
		return between(value.Num, "minimum", "maximum") && between(value.Num, "exclusiveMinimum", "exclusiveMaximum") &&
			!equal(schema.Get("exclusiveMinimum")) && !equal(schema.Get("exclusiveMaximum"))
	case value.IsArray():
		return between(value.Get("#").Num, "minItems", "maxItems")
	case value.Type == gjson.String:
		matches, err := regexp.MatchString(cmp.Or(schema.Get("pattern").Str, "^"), value.Str)
		return (matches || err != nil) && between(float64(utf8.RuneCountInString(value.Str)), "minLength", "maxLength")
	}
	return true
}
